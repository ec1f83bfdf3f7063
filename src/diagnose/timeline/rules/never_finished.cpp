#include <algorithm>

#include "diagnose/timeline/idle_causes.h"
#include "diagnose/timeline/rules/rules.h"
#include "model/timeline/naming.h"

namespace gpuwhy {

// Of several streams that are stuck, the later ones may only be waiting for the first.
std::optional<Finding> never_finished(const TrackCase& track) {
  const Timeline& timeline = track.timeline;
  const auto is_unfinished = [&](const Work& work) {
    return timeline.names[work.name].starts_with(kUnfinishedMark);
  };
  if (std::ranges::none_of(timeline.works, is_unfinished)) return std::nullopt;
  const GpuEvent* first = nullptr;
  uint64_t count = 0;
  for (const GpuEvent& event : track.gpu.events) {
    if (!is_unfinished(timeline.work_of(event)) || !track.scope.takes(track.gpu, event)) continue;
    if (count++ == 0 || event.correlation < first->correlation) first = &event;
  }
  if (first == nullptr) return std::nullopt;

  const Work& work = timeline.work_of(*first);
  const std::string name = timeline.name_of(*first).substr(kUnfinishedMark.size());
  return Finding{
      .id = FindingId::possible_hang,
      .severity = Severity::error,
      .summary = fmt::format(
          "{} on stream {} had not finished after {}, when the trace ends.{}",
          brief(short_kernel_name(name)), work.stream, time_text(first->time.duration_ns()),
          count > 1 ? fmt::format(" Nor had the work of {}.", count_text(count - 1, "other stream"))
                    : ""),
      .evidence = {{"kernel", name},
                   fact("stream", work.stream),
                   fact("running_ns", first->time.duration_ns()),
                   fact("count", count)},
      .advice = work.kind == WorkKind::communication
                    ? "It waits for other ranks. Look for one that is not in this collective, or "
                      "has died."
                    : "Unless it is meant to run so long, look in it for an endless loop, or a "
                      "barrier or flag that never comes.",
      .place = Place{.time = first->time, .range = range_around(timeline, first->launch)}};
}

}  // namespace gpuwhy
