#include "lite/plan/arena_layout.h"

#include <map>
#include <set>

#include "lite/plan/placer.h"

namespace relite {
namespace {

// Best-fit allocation of offsets. It hands out what was freed most recently where sizes repeat, so
// a layer tends to write to memory that is still in cache.
class Gaps {
 public:
  int64_t Take(int64_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      Erase(offset);
      if (size > bytes) Insert(offset + bytes, size - bytes);
      return offset;
    }
    int64_t offset = end_;
    if (!by_offset_.empty()) {
      const auto [last, size] = *by_offset_.rbegin();
      if (last + size == end_) Erase(offset = last);
    }
    end_ = CheckedAdd(offset, bytes);
    return offset;
  }

  void Give(int64_t offset, int64_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += Erase(offset + bytes);
    if (const auto next = by_offset_.lower_bound(offset); next != by_offset_.begin()) {
      const auto [before, size] = *std::prev(next);
      if (before + size == offset) bytes += Erase(offset = before);
    }
    Insert(offset, bytes);
  }

  int64_t end() const { return end_; }

 private:
  void Insert(int64_t offset, int64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
  int64_t Erase(int64_t offset) {
    const int64_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::map<int64_t, int64_t> by_offset_{&memory_};
  std::pmr::set<std::pair<int64_t, int64_t>> by_size_{&memory_};
  int64_t end_ = 0;
};

// Fills `regions`, whose memory serves every task.
const std::vector<int>& ArenaRegionsOf(const Schedule& schedule, const Task& task,
                                       std::vector<int>& regions) {
  regions.assign(1, task.workspace);
  for (const Placed& operand : schedule.OperandsOf(task)) regions.push_back(operand.region);
  std::erase_if(regions, [&](int region) {
    return region == kNoRegion || schedule.regions[region].kind != Region::Kind::kArena;
  });
  return regions;
}

// Whether the task's output may take the place of its inputs in `region`, element for element.
bool MayOverwrite(const Schedule& schedule, const Task& task, int region) {
  if (task.algorithm == nullptr || task.output_count != 1) return false;
  Placed moved = schedule.OutputsOf(task)[0];
  if (region == moved.region || region == task.workspace ||
      schedule.regions[region].bytes != schedule.regions[moved.region].bytes) {
    return false;
  }
  moved.region = region;
  for (size_t i = 0; i < task.input_count; ++i) {
    const Placed& input = schedule.InputsOf(task)[i];
    if (input.region != region) continue;
    const bool allowed = i < 32 && (task.algorithm->in_place_inputs >> i & 1);
    if (!allowed || input.operand->type() != moved.operand->type() || !SamePlace(input, moved))
      return false;
  }
  return true;
}

}  // namespace

ArenaLayout LayOutArena(const Schedule& schedule) {
  std::vector<int> regions;
  std::vector<size_t> last_use(schedule.regions.size());
  for (size_t t = 0; t < schedule.tasks.size(); ++t) {
    for (const int region : ArenaRegionsOf(schedule, schedule.tasks[t], regions))
      last_use[region] = t;
  }
  const auto size_of = [&](int index) {
    const Region& region = schedule.regions[index];
    const int64_t unit = region.residence.on_device ? kDeviceAlignment : kAlignment;
    return CheckedMul(std::max<int64_t>(CeilDiv(region.bytes, unit), 1), unit);
  };
  Gaps host;
  Gaps device;
  const auto gaps_of = [&](int region) -> Gaps& {
    return schedule.regions[region].residence.on_device ? device : host;
  };

  std::vector<int64_t> offsets(schedule.regions.size());
  std::vector<bool> live(schedule.regions.size());
  for (size_t t = 0; t < schedule.tasks.size(); ++t) {
    const Task& task = schedule.tasks[t];
    ArenaRegionsOf(schedule, task, regions);
    const auto overwritten = std::ranges::find_if(regions, [&](int region) {
      return live[region] && last_use[region] == t && MayOverwrite(schedule, task, region);
    });
    for (const int region : regions) {
      if (live[region]) continue;
      const bool in_place =
          overwritten != regions.end() && region == schedule.OutputsOf(task)[0].region;
      offsets[region] = in_place ? offsets[*overwritten] : gaps_of(region).Take(size_of(region));
      live[region] = true;
      if (in_place) live[*overwritten] = false;  // Outputs come last in the list.
    }
    for (const int region : regions) {
      if (!live[region] || last_use[region] != t) continue;
      gaps_of(region).Give(offsets[region], size_of(region));
      live[region] = false;
    }
  }
  return {std::move(offsets), host.end(), device.end()};
}

}  // namespace relite
