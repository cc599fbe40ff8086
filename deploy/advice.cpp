#include "deploy/advice.h"

#include "deploy/json.h"

namespace tw::deploy {

std::string to_text(const Advice& advice) {
  Json options = Json::array();
  for (const Option& option : advice.options) {
    options.push_back({{"config", parse_json(option.config)},
                       {"time_us", option.time_us},
                       {"condition", option.condition},
                       {"work", option.work},
                       {"us_per_work", option.us_per_work}});
  }
  return text_of({{"sizes", advice.sizes}, {"defaults", parse_json(advice.defaults)}, {"options", options}});
}

Advice parse_advice(const std::string& text) {
  try {
    const Json json = parse_json(text);
    Advice advice{json.at("sizes"), text_of(json.at("defaults"))};
    for (const Json& option : json.at("options")) {
      advice.options.push_back({text_of(option.at("config")), option.at("time_us"), option.at("condition"),
                                option.at("work"), option.at("us_per_work")});
    }
    return advice;
  } catch (const Json::exception& error) {
    throw Refusal(TW_BAD_FILE, std::string("a problem's advice is damaged: ") + error.what());
  }
}

}  // namespace tw::deploy
