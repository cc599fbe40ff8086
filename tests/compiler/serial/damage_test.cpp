#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>

#include "compiler/compile/compile.h"
#include "compiler/ir/inliner.h"
#include "compiler/ir/traverse.h"
#include "compiler/serial/ir_file.h"
#include "compiler/tile/block.h"
#include "runner/reference/interpreter.h"
#include "runner/tensors/parameters.h"
#include "tests/support/catch.h"
#include "tests/support/rounds.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tensor_values.h"

namespace tw::serial {
namespace {

using Json = nlohmann::ordered_json;

struct Sample {
  /// The first node of that kind.
  Json& node(const std::string& kind) {
    for (Json& entry : json["nodes"]) {
      if (entry["node"] == kind) return entry;
    }
    throw std::logic_error("the sample has no " + kind);
  }

  /// With the first node on line 2, and one on each line.
  std::string text() const {
    std::string lines = json.dump();
    for (size_t at = 0; (at = lines.find("{\"id\":", at)) != std::string::npos; at += 2) lines.insert(at, "\n");
    return lines;
  }

  language::Kernel open(const std::string& contents) const {
    return language::Kernel(folder.write("k.json", contents));
  }

  std::string refusal(const std::string& contents) const {
    try {
      open(contents);
    } catch (const Error& error) {
      return error.what();
    }
    return "it opens";
  }

  test::ScratchFolder folder;
  Json json = Json::parse(read_source_file("tests/compiler/serial/version_1.json")->text);
};

TEST_CASE_METHOD(Sample, "a region stored without its type and span gets its buffer's and its statement's") {
  Json& region = node("tile.Copy")["source"];
  REQUIRE(region.erase("type") + region.erase("span") == 2);
  node("tile.Copy")["span"] = node("tile.Fill")["span"];
  node("tile.Fill").erase("span");
  int found = 0;
  for_each_stmt(open(text()).trace({}, cpu_target(16)).module.functions[0].body, [&](const ir::Stmt& stmt) {
    if (stmt.as<tile::Fill>()) CHECK(stmt.span()->line == node("tile.Fill")["id"].get<int>() + 2);
    const auto* copy = stmt.as<tile::Copy>();
    if (copy == nullptr || found++ > 0) return;
    CHECK(copy->source.type() == ir::kFloat16);
    CHECK(copy->source.span->line == 18);
    CHECK(copy->destination.span->line == 20);
  });
  CHECK(found == 2);
}

TEST_CASE_METHOD(Sample, "a damaged node is refused with its line in the file") {
  struct Damage {
    std::string kind;
    std::string pointer;
    Json value;
    std::string cause;
  };
  const Json variable = node("For")["var"];
  const std::vector<Damage> damages = {
      {"For", "/node", "Fore", "unknown node 'Fore'"},
      {"For", "/mode", "fast", "'mode' must be one of serial, unrolled, expanded, vectorized, not \"fast\""},
      {"For", "/unroll_factr", 2, "did you mean 'unroll_factor'?"},
      {"For", "/unroll_factor", 1e30, "must be an integer of 32 bits"},
      {"For", "/body", node("For")["id"], "'body' must be the id of a statement that stands before it"},
      {"For", "/extent", node("Buffer")["id"], "'extent' must be the id of an expression"},
      {"For", "/extent", variable, "variable out of scope"},
      {"For", "/var", node("For")["extent"], "only a variable can be bound"},
      {"If", "/condition", variable, "wrong type: condition"},
      {"Int", "/value", int64_t{1} << 40, "is no value of the type int32"},
      {"Int", "/type", "int33", "must be a type"},
      {"Span", "/line", 0, "line must be at least 1"},
      {"Seq", "/stmts", Json::array(), "two or more statements"},
      {"Launch", "/threads", 0, "number of threads is out of range"},
      {"Allocate", "/offset", 0, "what only passes make"},
      {"Invoke", "/callee", "sample", "no private function of this name"},
      {"tile.Copy", "/source/type", "int8", "must have its type, float16"},
      {"tile.Copy", "/source/extents", {4, 3}, "the shapes of a copy do not match"},
      {"tile.Gemm", "/a/starts", Json::array(), "wrong rank: a"},
      {"tile.Pipelined", "/stages", 65, "not from 0 to 64"},
  };
  for (const auto& [kind, pointer, value, cause] : damages) {
    Sample damaged;
    Json& target = damaged.node(kind);
    target[Json::json_pointer(pointer)] = value;
    CHECK_THAT(refusal(damaged.text()),
               HasText(fmt::format("k.json:{}:", target["id"].get<int>() + 2)) && HasText(cause));
  }
}

TEST_CASE_METHOD(Sample, "a file that is cut, foreign, newer, too deep or too large is refused") {
  const std::string whole = text();
  CHECK(refusal("\xEF\xBB\xBF// a comment\r\n" + json.dump(2)) == "it opens");
  CHECK_THAT(refusal(""), HasText("k.json:1:1: error: bad JSON"));
  CHECK_THAT(refusal(whole.substr(0, whole.find("{\"id\":40,") + 5)), HasText("k.json:42:") && HasText("bad JSON"));
  CHECK_THAT(refusal(whole + std::string(1, '\0')), HasText("a zero byte"));
  CHECK_THAT(refusal(R"({"kernel": "k.py"})"), HasText("no IR file") && HasText("a kernel's file, not a job"));
  CHECK_THAT(refusal("[1]"), HasText("no IR file"));
  CHECK_THAT(refusal(R"({"format": "tilewright.ir", "format": 1})"), HasText("the key 'format' is repeated"));
  CHECK_THAT(refusal(R"({"format": "tilewright.ir", "version": 2, "other": 1})"),
             HasText("has version 2") && HasText("up to version 1"));
  CHECK_THAT(refusal(R"({"format": "tilewright.ir", "version": 1, "nodes": [], "functions": []})"),
             HasText("has no function"));
  CHECK_THAT(refusal(std::string(1'000'000, '[')), HasText("nested deeper than the limit of 32"));
  CHECK_THAT(refusal(std::string(17 << 20, ' ')), HasText("larger than the limit of 16 MiB"));

  json["pass_configs"]["tl.enable_dump_ir"] = 3;
  CHECK_THAT(refusal(text()), HasText("'tl.enable_dump_ir' takes a bool"));
}

TEST_CASE_METHOD(Sample, "a chain of nodes that is too long, or that doubles at each link, is refused") {
  const auto chain = [&](const Json& first, const std::function<Json(const Json&)>& link) {
    Sample longer;
    Json last = first["id"];
    for (int id = 1000; id < 1500; ++id) {
      longer.json["nodes"].emplace_back(link(last))["id"] = id;
      last = id;
    }
    return refusal(longer.text());
  };
  const auto too_deep = HasText("nested deeper than the limit of 400");
  const auto too_large = HasText("with its shared nodes written out");
  const Json condition = node("If")["condition"];
  CHECK_THAT(chain(node("Int"),
                   [](const Json& id) {
                     return Json{{"node", "Neg"}, {"type", "int32"}, {"args", {id}}};
                   }),
             too_deep);
  CHECK_THAT(chain(node("Int"),
                   [](const Json& id) {
                     return Json{{"node", "Add"}, {"type", "int32"}, {"args", {id, id}}};
                   }),
             too_large);
  CHECK_THAT(chain(node("If"),
                   [&](const Json& id) {
                     return Json{{"node", "While"}, {"condition", condition}, {"body", id}};
                   }),
             too_deep);
  CHECK_THAT(chain(node("If"),
                   [&](const Json& id) {
                     return Json{{"node", "If"}, {"condition", condition}, {"then", id}, {"else", id}};
                   }),
             too_large);
  CHECK_THAT(chain(node("Span"),
                   [&](const Json& id) {
                     Json span = node("Span");
                     span["caller"] = id;
                     return span;
                   }),
             too_deep);
}

TEST_CASE_METHOD(Sample, "names in a file stay names in the generated code") {
  const std::string hostile = "x[0]; }\n#error \"boom\" /*";
  for (Json& entry : json["nodes"]) {
    if (entry["node"] == "Var" || entry["node"] == "Buffer") entry["name"] = hostile + entry["id"].dump();
  }
  for (const Target& target : {cpu_target(16), cuda_target(80)}) {
    CHECK_THAT(compile(open(text()), {}, {target}).source, HasText("x_0______error__boom") && !HasText("#error"));
  }
  json["functions"][0]["name"] = hostile;
  CHECK_THAT(refusal(text()), HasText("a function's name must be an identifier"));
  json["functions"][0]["name"] = "sample";
  node("Call")["name"] = "system";
  CHECK_THAT(refusal(text()), HasText("no such math function: system"));
}

TEST_CASE_METHOD(Sample, "a block in a file runs as its body does") {
  const Span span = make_span(std::make_shared<const SourceFile>(SourceFile{"k.cpp", ""}), 1, 1);
  const ir::Buffer x = ir::make_buffer("x", ir::kInt32, {2, 4}, ir::Scope::Global, span);
  const ir::Buffer row = ir::make_buffer("row", ir::kInt32, {2}, ir::Scope::Global, span);
  const ir::Expr b = ir::variable("b", ir::kInt32, span);
  const ir::Expr i = ir::variable("i", ir::kInt32, span);
  const ir::Expr one = ir::index_constant(1, span);
  const tile::Block block{"b",
                          {{i, 2}},
                          {{row, {x, {i, one}, {1, 2}}, {1}}},
                          {},
                          {tile::whole(row, span)},
                          {ir::Store{row, {one}, i + 5}, span}};
  const ir::Launch launch{
      {b}, {one + 1}, ir::variable("t", ir::kInt32, span), 32, {tile::BlockRealize{{b}, block}, span}};
  const language::Kernel kernel = open(write_ir({{{{"f", {x}, {}, {launch, span}, span}}}}));
  const tensors::Tensor result = test::tensor_of("int32", {2, 4}, test::Numbers(8));
  reference::Interpreter(compile(kernel, {}, {cuda_target(80)}).traced.module.functions[0], {result.view()}).run();
  CHECK(test::numbers_in(result.view()) == test::Numbers{0, 0, 5, 0, 0, 0, 6, 0});
}

TEST_CASE_METHOD(Sample, "whatever value is changed, the file is refused or compiles and runs") {
  const Json flat = json.flatten();
  std::vector<std::string> pointers;
  for (const auto& item : flat.items()) {
    const std::string& key = item.key();
    if (!key.ends_with("/span") && !key.ends_with("/id") && !key.ends_with("/file")) pointers.push_back(key);
  }
  const std::vector<Json> extremes = {
      nullptr,       -1,     0,          1,       3,           INT32_MAX, INT64_MAX,    INT64_MIN, true,     false,
      Json::array(), "bool", "int64",    "uint8", "float32x4", "pointer", "void",       "local",   "global", "fragment",
      "Shl",         "Div",  "FloorMod", "And",   "Select",    "Address", "vectorized", "expanded"};
  const Json original = json;
  std::mt19937 random(1);
  int opened = 0;
  for (int round = 0; round < test::rounds(300); ++round) {
    json = original;
    const std::string& pointer = pointers[random() % pointers.size()];
    Json& value = json[Json::json_pointer(pointer)];
    const bool is_nudged = value.is_number_integer() && random() % 3 > 0;
    value =
        is_nudged ? Json(value.get<int>() - 1 - static_cast<int>(random() % 12)) : extremes[random() % extremes.size()];
    CAPTURE(pointer, value.dump());
    try {
      const language::Kernel kernel = open(text());
      ++opened;
      const ir::Function program =
          whole_program(compile(kernel, {}, {round % 2 == 0 ? cpu_target(16) : cuda_target(80)}).traced.module);
      std::vector<tensors::Tensor> tensors;
      for (const auto& [spec, role] : tensors::parameters_of(program)) {
        if (spec.bytes() > 1 << 20) throw Error({}, "too large to run");
        tensors::fill_initial(tensors.emplace_back(spec).view(), role, 1);
      }
      reference::Interpreter(program, tensors::views_of(tensors), {.limits = {.time = std::chrono::seconds(1)}}).run();
    } catch (const Error& error) {
      CHECK_FALSE(error.cause().empty());
    }
  }
  CHECK(opened > 10);
}

}  // namespace
}  // namespace tw::serial
