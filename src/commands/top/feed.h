#pragma once

#include <functional>
#include <memory>

#include "diagnose/monitor.h"
#include "present/top/controls.h"
#include "sources/sampling_plan.h"

namespace gpuwhy::top {

// Where `top` gets its snapshots: the driver, a recording or the demo. Nothing here waits for them.
class Feed {
 public:
  // Drops the GPUs that are not to be shown, or says why the choice is wrong.
  using Chooser = std::function<Result<>(Snapshot&)>;

  explicit Feed(Chooser choose) : choose_(std::move(choose)) {}
  virtual ~Feed() = default;

  // Takes in what is due. Gives whether anything was.
  virtual Result<bool> update() = 0;
  // For poll; -1 if time alone brings snapshots.
  virtual int descriptor() const { return -1; }
  virtual int64_t ns_until_due() const = 0;
  virtual int64_t now_ns() const { return view().time_ns; }
  virtual std::string status() const { return ""; }
  virtual void steer(Request /*request*/) {}
  // Whether a screen that is printed once has all that it should.
  virtual bool has_settled() const { return true; }
  virtual std::vector<std::string> warnings() const { return {}; }

  const MachineView& view() const { return monitor_.view(); }

 protected:
  Result<> add(const Origin& origin, Snapshot snapshot, bool is_baseline = false);
  void forget() { monitor_ = {}; }

 private:
  Chooser choose_;
  Monitor monitor_;
};

std::unique_ptr<Feed> live_feed(SamplingPlan plan, Feed::Chooser choose);
std::unique_ptr<Feed> demo_feed(int64_t interval_ns, Feed::Chooser choose);
// With `to_its_end`, the whole recording is due at once.
std::unique_ptr<Feed> replay_feed(std::string path, bool to_its_end, Feed::Chooser choose);

}  // namespace gpuwhy::top
