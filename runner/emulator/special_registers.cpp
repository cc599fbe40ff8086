#include "runner/emulator/decoder.h"

// PTX ISA, "Special Registers".
namespace tw::emulator {
namespace {

const std::map<std::string_view, Extent (*)(const Warp&, int)> kTriples = {
    {"%tid", [](const Warp& warp, int lane) { return position(warp.thread(lane), warp.cluster.grid.launch.block); }},
    {"%ntid", [](const Warp& warp, int) { return warp.cluster.grid.launch.block; }},
    {"%ctaid", [](const Warp& warp, int) { return warp.block.id; }},
    {"%nctaid", [](const Warp& warp, int) { return warp.cluster.grid.launch.grid; }},
    {"%clusterid", [](const Warp& warp, int) { return warp.cluster.id; }},
    {"%nclusterid",
     [](const Warp& warp, int) {
       const Extent& blocks = warp.cluster.grid.launch.grid;
       const Extent& size = warp.cluster.grid.cluster;
       return Extent{blocks.x / size.x, blocks.y / size.y, blocks.z / size.z};
     }},
    {"%cluster_ctaid", [](const Warp& warp, int) { return position(warp.block.rank, warp.cluster.grid.cluster); }},
    {"%cluster_nctaid", [](const Warp& warp, int) { return warp.cluster.grid.cluster; }},
};

const std::map<std::string_view, int64_t (*)(const Warp&, int)> kSingles = {
    {"WARP_SZ", [](const Warp&, int) -> int64_t { return kLanes; }},
    {"%laneid", [](const Warp&, int lane) -> int64_t { return lane; }},
    {"%warpid", [](const Warp& warp, int) -> int64_t { return warp.index; }},
    {"%cluster_ctarank", [](const Warp& warp, int) -> int64_t { return warp.block.rank; }},
    {"%cluster_nctarank", [](const Warp& warp, int) { return warp.cluster.grid.cluster.count(); }},
    {"%dynamic_smem_size", [](const Warp& warp, int) { return warp.cluster.grid.launch.shared_bytes; }},
    {"%lanemask_eq", [](const Warp&, int lane) { return int64_t{1} << lane; }},
    {"%lanemask_lt", [](const Warp&, int lane) { return (int64_t{1} << lane) - 1; }},
    {"%lanemask_le", [](const Warp&, int lane) { return (int64_t{2} << lane) - 1; }},
    {"%lanemask_ge", [](const Warp&, int lane) { return -(int64_t{1} << lane); }},
    {"%lanemask_gt", [](const Warp&, int lane) { return -(int64_t{2} << lane); }},
};

}  // namespace

std::function<uint64_t(const Warp&, int lane)> special_register(std::string_view name) {
  if (const auto single = kSingles.find(name); single != kSingles.end()) return single->second;
  for (const auto& [suffix, axis] : {std::pair(".x", &Extent::x), {".y", &Extent::y}, {".z", &Extent::z}}) {
    const auto triple = kTriples.find(name.substr(0, name.size() - 2));
    if (!name.ends_with(suffix) || triple == kTriples.end()) continue;
    return [value = triple->second, axis = axis](const Warp& warp, int lane) { return value(warp, lane).*axis; };
  }
  return nullptr;
}

}  // namespace tw::emulator
