// What the packages that a kernel file imports hold: tilelang, and the little that it needs of torch and tvm.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "compiler/language/aliases.h"
#include "compiler/language/arithmetic.h"
#include "compiler/language/atomics.h"
#include "compiler/language/buffers.h"
#include "compiler/language/dtype.h"
#include "compiler/language/functions.h"
#include "compiler/language/launch.h"
#include "compiler/language/loops.h"
#include "compiler/language/probes.h"
#include "compiler/language/random_numbers.h"
#include "compiler/language/reductions.h"
#include "compiler/language/storage.h"
#include "compiler/language/thread_bindings.h"
#include "compiler/language/tile_operations.h"
#include "compiler/language/warps.h"
#include "compiler/python/containers.h"
#include "compiler/python/operators.h"

namespace tw::language {
namespace {

using python::Record;

Value ignore(Call& /*c*/) { return {}; }

Value hint(Call& c) { return c.py.make<Record>(c.callee.name, Record::Fields()); }

/// Names that change no result.
constexpr Builtin kHints[] = {
    {"annotate_l2_hit_ratio", "*values **", ignore},
    {"annotate_min_blocks_per_sm", "*values **", ignore},
    {"annotate_restrict_buffers", "*values", ignore},
    {"assume", "cond", ignore},
    {"disable_warp_group_reg_alloc", "", ignore},
    {"no_set_max_nreg", "", ignore},
    {"func_attr", "attrs", ignore},
    {"handle", "*values **", hint},
    {"Fragment", "*values **", hint},
    {"make_swizzled_layout", "*values **", hint},
    {"Ref", "*values **", hint},
    {"SharedBuffer", "*values **", hint},
    {"FragmentBuffer", "*values **", hint},
    {"LocalBuffer", "*values **", hint},
};

/// How names of TileLang that we lack begin. They are not taken for misspellings.
constexpr std::string_view kUnsupportedPrefixes =
    "alloc_barrier alloc_tmem alloc_cluster alloc_descriptor alloc_wgmma alloc_tcgen05 barrier_ mbarrier_ "
    "named_barrier "
    "make_tensor_from gemm_ wgmma_ wait_wgmma warpgroup_ tcgen05_ mma_ tma_ ptx_ ws WS Cluster cluster_ clc_ pdl_ "
    "copy_ "
    "call_ import_source Var ldg stg lds sts activemask shuffle_elect get_warp_group match_a set_max_nreg "
    "inc_max_nreg dec_max_nreg annotate_producer annotate_consumer fence_ cp_async add2 sub2 mul2 fma2 max2 min2 abs2 "
    "PersistentTileScheduler";

/// TVM's other ways to write a kernel, and what to write here.
std::string_view plain_form_hint(std::string_view name) {
  constexpr std::string_view kOfBlocks[] = {"block", "sblock", "block_attr", "sblock_attr", "axis",
                                            "reads", "writes", "where",      "init"};
  if (std::ranges::count(kOfBlocks, name) > 0) {
    return "TVM's schedule blocks are not read; write the block's body in its place, with the loops' indices";
  }
  if (name == "launch_thread" || name == "env_thread") return "use T.thread_binding";
  return name == "decl_buffer" || name == "allocate" ? "use T.match_buffer or T.alloc_buffer" : "";
}

std::vector<std::span<const Builtin>> tables() {
  return {tile_operation_names(), storage_names(),
          loop_names(),           launch_names(),
          function_names(),       arithmetic_names(),
          probe_names(),          thread_binding_names(),
          reduction_names(),      atomic_names(),
          alias_names(),          warp_names(),
          random_number_names(),  kHints};
}

/// `T.Tensor[shape, dtype]` means `T.Tensor(shape, dtype)`.
struct Subscriptable final : python::Native {
  using Native::Native;

  Value item(Interpreter& py, Value index) override {
    const auto* parts = index.as<python::Sequence>();
    const bool has_dtype = parts && parts->items.size() >= 2 && !is_number(parts->items.back());
    return call(py, {has_dtype ? parts->items : std::vector{index}});
  }
};

Value language_name(Interpreter& py, std::string_view name) {
  if (name == "ptr") name = "handle";
  for (const auto table : tables()) {
    const Builtin* builtin = python::find_builtin(table, name);
    if (!builtin) continue;
    return name == "Tensor" || name == "Buffer" || name == "StridedTensor" ? py.make<Subscriptable>(*builtin, "T.")
                                                                           : py.make<python::Native>(*builtin, "T.");
  }
  if (DType* dtype = find_dtype(py, name)) return dtype;
  if (name == "GemmWarpPolicy") return warp_policies(py);
  if (const std::string_view hint = plain_form_hint(name); !hint.empty()) {
    py.fail(fmt::format("T.{} is not supported", name), std::string(hint));
  }

  std::vector<std::string> known = dtype_names();
  known.emplace_back("GemmWarpPolicy");
  for (const auto table : tables()) {
    for (const Builtin& builtin : table) known.emplace_back(builtin.name);
  }
  const bool is_real = std::ranges::any_of(size_names(kUnsupportedPrefixes),
                                           [&](const std::string& prefix) { return name.starts_with(prefix); });
  py.fail(fmt::format("T.{} is not supported", name), is_real ? "" : suggest(name, known));
}

/// Every member of PassConfigKey, as its string.
struct PassConfigKeys final : Object {
  std::string type_name() const override { return "PassConfigKey"; }

  std::optional<Value> attribute(Interpreter& py, const std::string& name) override {
    if (name == "TL_DISABLE_SAFE_MEMORY_ACCESS") return py.string("tl.disable_safe_memory_legalize");
    if (name == "TL_DUMP_IR_DIR") return py.string("tl.dump_ir_path");
    std::string key = name;
    for (char& letter : key) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (const size_t first = key.find('_'); first != std::string::npos) key[first] = '.';
    return py.string(std::move(key));
  }
};

const Target& target_of(Call& c) { return tracer_of(c.py).target; }

Value next_power_of_2(Call& c) {
  const int64_t x = std::max<int64_t>(c.integer("x"), 1);
  return python::checked(c.py, std::bit_ceil(static_cast<uint64_t>(x)));
}

int capability_of(Call& c) {
  tracer_of(c.py).has_asked_capability = true;
  return target_of(c).capability;
}

Value device_properties(Call& c) {
  const Target& target = target_of(c);
  return c.py.make<Record>("the device's properties",
                           Record::Fields{{"name", &target.name},
                                          {"major", capability_of(c) / 10},
                                          {"minor", target.capability % 10},
                                          {"multi_processor_count", target.processors},
                                          {"shared_memory_per_block_optin", target.max_shared_bytes}});
}

Value typed_constant(Call& c) {
  return scalar(c.py, c["dtype"].is_none() ? expr_of(c.py, c["value"]) : expr_of(c.py, c["value"], type_argument(c)));
}

constexpr Builtin kHostFunctions[] = {
    {"tilelang.next_power_of_2", "x", next_power_of_2},
    {"tilelang.transform.simplify_prim_func", "func", [](Call& c) { return c["func"]; }},
    {"tilelang.carver.arch.driver.get_num_sms", "device_id?", [](Call& c) -> Value { return target_of(c).processors; }},
    {"tilelang.language.fp8.determine_fp8_type", "fmt?",
     [](Call& c) -> Value {
       return find_dtype(c.py, c.has("fmt") && c.text("fmt") == "e5m2" ? "float8_e5m2" : "float8_e4m3fn");
     }},
    {"torch.cuda.is_available", "", [](Call& c) -> Value { return target_of(c).is_cuda(); }},
    {"torch.cuda.current_device", "", [](Call& /*c*/) -> Value { return 0; }},
    {"torch.cuda.get_device_name", "device?", [](Call& c) -> Value { return &target_of(c).name; }},
    {"torch.cuda.get_device_capability", "device?",
     [](Call& c) {
       return c.py.tuple({capability_of(c) / 10, target_of(c).capability % 10});
     }},
    {"torch.cuda.get_device_properties", "device?", device_properties},
    {"tvm.tirx.const", "value dtype?", typed_constant},
};

/// A dotted name that starts with the first means the same with the second.
constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
    {"tilelang.cuda.language", "tilelang.language"},
    {"tilelang.cpu.language", "tilelang.language"},
    {"tilelang.rocm.language", "tilelang.language"},
    {"tilelang.autotuner.autotune", "tilelang.autotune"},
    {"tilelang.jit.jit", "tilelang.jit"},
    {"tilelang.math", "tilelang"},
    {"tilelang.cdiv", "tilelang.language.cdiv"},
    {"tilelang.transform.PassConfigKey", "tilelang.PassConfigKey"},
    {"tilelang.transform.pass_config.PassConfigKey", "tilelang.PassConfigKey"},
    {"tilelang.transform.simplify.simplify_prim_func", "tilelang.transform.simplify_prim_func"},
    {"tilelang.tileop.base.GemmWarpPolicy", "tilelang.language.GemmWarpPolicy"},
    {"tilelang.DataType", "tilelang.language.dtype"},
    {"tilelang.tvm", "tvm"},
    {"tvm.DataType", "tilelang.language.dtype"},
    {"tvm.script.tir", "tilelang.language"},
    {"tvm.script.tirx", "tilelang.language"},
    {"tvm.tir", "tvm.tirx"},
};

}  // namespace

bool Tracer::provides(std::string_view package) const {
  return package == "tilelang" || package == "tvm" || package == "torch" || package == "numpy";
}

std::optional<Value> Tracer::find(const std::string& path) {
  for (const auto& [spelled, meant] : kAliases) {
    if (path.starts_with(spelled) && (path.size() == spelled.size() || path[spelled.size()] == '.')) {
      return py.library(std::string(meant) + path.substr(spelled.size()));
    }
  }
  const size_t dot = path.rfind('.');
  const std::string_view owner = std::string_view(path).substr(0, dot);
  const std::string_view name = std::string_view(path).substr(dot + 1);
  if (owner == "tilelang.language" && name != "fp8") return language_name(py, name);
  if (const Builtin* builtin = python::find_builtin(kHostFunctions, path)) return py.make<python::Native>(*builtin, "");
  if (owner == "tvm.tirx" && (python::find_builtin(arithmetic_names(), name))) return language_name(py, name);
  if (path == "tilelang.PassConfigKey") return py.make<PassConfigKeys>();
  if (path == "torch.version.hip") return Value();
  if (owner == "tilelang") return find_decorator(py, name);
  DType* dtype = owner == "torch" || owner == "numpy" ? find_dtype(py, name) : nullptr;
  return dtype ? std::optional<Value>(dtype) : std::nullopt;
}

}  // namespace tw::language
