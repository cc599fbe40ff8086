#include "runner/cluster/protocol.h"

#include "runner/encodings.h"
#include "runner/shared_tensors.h"

namespace nlohmann {

template <typename Value>
struct adl_serializer<std::optional<Value>> {
  static void to_json(json& document, const std::optional<Value>& value) { document = value ? json(*value) : json(); }
  static void from_json(const json& document, std::optional<Value>& value) {
    value = document.is_null() ? std::nullopt : std::optional(document.get<Value>());
  }
};

template <>
struct adl_serializer<tw::tensors::Number> {
  static void to_json(json& document, const tw::tensors::Number& number) {
    std::visit([&](auto value) { document = value; }, number);
  }
  static void from_json(const json& document, tw::tensors::Number& number) {
    using tw::tensors::Number;
    number = document.is_number_float() ? Number(document.get<double>()) : Number(document.get<int64_t>());
  }
};

}  // namespace nlohmann

namespace tw::tensors {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Description, kind, numbers, sorted, ends)
}  // namespace tw::tensors

namespace tw::check {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, rtol, atol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mismatch, tensor, message, count, sample_indices, sample_values)
}  // namespace tw::check

namespace tw::runner {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, binary, recipe, params, uses_tf32)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entrant, program, scratch, expected_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, kind, entrants, best_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, message, samples_us, mismatch, failed_assert, reason, conditions,
                                   counters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Greeting::Offer, device, toolchain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Greeting, release, host, compilers, stations, obstacle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outline::Output, param, spec, tolerance, tf32_tolerance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outline, params, outputs, flops, seed, described)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Call, kind, id, station, problem, source, outline, tensor, offset, order)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Return, kind, id, message, hint, binary, outcomes)

Outline outline_of(const Problem& problem) {
  Outline outline{.params = problem.params,
                  .flops = problem.flops,
                  .seed = problem.options.seed,
                  .described = problem.options.described};
  for (const check::AnswerTensor& output : problem.answer.outputs) {
    outline.outputs.push_back({output.param, output.values.spec(), output.tolerance, output.tf32_tolerance});
  }
  return outline;
}

std::shared_ptr<Problem> allocate(const Outline& outline) {
  auto problem = std::make_shared<Problem>(Problem{.params = outline.params,
                                                   .memory = std::make_shared<SharedTensors>(outline.params),
                                                   .flops = outline.flops,
                                                   .options = {.seed = outline.seed, .described = outline.described}});
  problem->initial = problem->memory->views();
  for (const Outline::Output& output : outline.outputs) {
    problem->answer.outputs.push_back(
        {output.param, tensors::Tensor(output.spec), output.tolerance, output.tf32_tolerance});
  }
  return problem;
}

std::vector<std::span<std::byte>> contents_of(const Problem& problem) {
  std::vector<std::span<std::byte>> contents;
  contents.reserve(problem.initial.size() + problem.answer.outputs.size());
  for (const tensors::TensorView& tensor : problem.initial) contents.emplace_back(tensor.data, tensor.spec.bytes());
  for (const check::AnswerTensor& output : problem.answer.outputs) {
    contents.emplace_back(output.values.view().data, output.values.spec().bytes());
  }
  return contents;
}

Bytes encode(const Greeting& greeting) { return nlohmann::json::to_msgpack(greeting); }

// A tensor's piece follows the document, as the library would read it a byte at a time.
Bytes encode(const Call& call) {
  nlohmann::json document = call;
  document["piece"] = call.piece.size();
  Bytes bytes = nlohmann::json::to_msgpack(document);
  bytes.insert(bytes.end(), call.piece.begin(), call.piece.end());
  return bytes;
}

Bytes encode(const Return& reply) { return nlohmann::json::to_msgpack(reply); }

Greeting decode_greeting(const Bytes& bytes, const std::string& release) {
  const nlohmann::json document = nlohmann::json::from_msgpack(bytes);
  const std::string own = document.at("release");
  return own == release ? document.get<Greeting>() : Greeting{.release = own};
}

Call decode_call(const Bytes& bytes) {
  const nlohmann::json document = nlohmann::json::from_msgpack(bytes, /*strict=*/false);
  Call call = document;
  call.piece.assign(bytes.end() - document.at("piece").get<ptrdiff_t>(), bytes.end());
  return call;
}

Return decode_return(const Bytes& bytes) { return nlohmann::json::from_msgpack(bytes); }

}  // namespace tw::runner
