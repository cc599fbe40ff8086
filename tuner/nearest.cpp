#include "tuner/nearest.h"

#include <fmt/core.h>

#include "deploy/catalog.h"
#include "deploy/refusal.h"
#include "tuner/arguments.h"
#include "tuner/identity.h"
#include "tuner/pass_configs.h"

namespace tw::tuner {

Nearest look_near(const std::string& store, const Query& query, const runner::Device& device) {
  const Arguments arguments = with_pass_configs(query.problem, query.pass_configs);
  const results::Problem wanted = stored_problem(query.kernel, arguments, query.globals, device.info());
  std::vector<deploy::Value> values;
  for (const auto& [name, value] : merged(without_inspection(arguments), query.globals)) {
    values.push_back(deploy::Value::parse(name, to_json(value)));
  }
  std::vector<tw_argument> problem;
  for (const deploy::Value& value : values) problem.push_back(value.view());
  try {
    deploy::Catalog catalog(store);
    const deploy::Kernel& kernel =
        catalog.kernel(query.kernel.path() + ":" + wanted.kernel, "cpu", wanted.device, wanted.threads);
    tw_answer answer{};
    Nearest nearest;
    if (kernel.look_up(problem, answer, nearest.miss) != TW_OK) return nearest;
    const Arguments config = arguments_from_json(answer.config_json, "a config in the store");
    device.generate(query.kernel, as_only_config(with_no_dumps(merged(config, arguments))));
    return {config, answer.time_us, answer.compiler};
  } catch (const deploy::Refusal& refusal) {
    throw Error({}, refusal.what());
  } catch (const Unfit& unfit) {
    return {.miss = fmt::format("the config of its neighbours does not fit it: {}", unfit.cause())};
  }
}

}  // namespace tw::tuner
