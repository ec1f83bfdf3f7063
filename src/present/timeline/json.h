#pragma once

#include "model/timeline/summary.h"
#include "present/json.h"

namespace gpuwhy {

Json trace_json(const TraceFile& file);
Json rank_json(const TraceReport& report, const RankReport& rank);

}  // namespace gpuwhy
