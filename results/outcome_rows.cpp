#include "results/outcome_rows.h"

#include <fmt/core.h>

#include "results/columns.h"

namespace tw::results {
namespace {

void write_resources(const Database& database, int64_t id, const std::optional<Resources>& resources) {
  Statement(database, "DELETE FROM resources WHERE outcome = ?", id).step();
  if (!resources) return;
  Statement(database, "INSERT INTO resources VALUES (?, ?, ?, ?, ?, ?, ?)", id, resources->registers,
            resources->spill_bytes, resources->stack_bytes, resources->shared_bytes, resources->resident_blocks,
            std::optional(resources->occupancy))
      .step();
}

void write_cost(const Database& database, int64_t id, const std::optional<Cost>& cost) {
  Statement(database, "DELETE FROM costs WHERE outcome = ?", id).step();
  if (!cost) return;
  Statement(database, "INSERT INTO costs VALUES (?, ?, ?)", id, std::optional(cost->build_seconds),
            std::optional(cost->run_seconds))
      .step();
}

}  // namespace

std::string measurement(const Outcome& outcome) {
  if (outcome.status != Status::Ok || outcome.rounds_us.empty()) return {};
  return fmt::format("{} us in {} s", *time_us({.rounds_us = {outcome.rounds_us.front()}}),
                     outcome.cost.value_or(Cost()).run_seconds);
}

Status read_status(const Database& database, const std::string& text) {
  const auto status = parse_status(text);
  if (!status) throw database.damaged("an outcome has the unknown status '" + text + "'");
  return *status;
}

OutcomeRow read_outcome(const Database& database, int64_t id) {
  Statement row(database, R"sql(
    SELECT outcomes.key, status, reason, message, mismatch, answer, basis, warnings, flops, toolchain, timing,
           rounds_us, station, conditions, counters, final, beaten, judged, revoked, build_seconds, run_seconds,
           registers, spill_bytes, stack_bytes, shared_bytes, resident_blocks, occupancy
    FROM outcomes LEFT JOIN answers ON answers.key = answer LEFT JOIN costs ON costs.outcome = id
    LEFT JOIN resources ON resources.outcome = id WHERE id = ?)sql",
                id);
  if (!row.step()) throw database.damaged("a trial lacks its outcome");
  Outcome outcome{
      .key = row.text(0),
      .status = read_status(database, row.text(1)),
      .reason = row.text(2),
      .message = row.text(3),
      .mismatch = row.text(4),
      .answer = {row.text(5), row.text(6), row.text(7), row.integer(8)},
      .toolchain = row.text(9),
      .timing = row.text(10),
      .rounds_us = read_json<std::vector<std::vector<double>>>(database, row.text(11), "an outcome's rounds_us",
                                                               "a list of lists of numbers"),
      .station = row.text(12),
      .conditions = read_json<std::vector<Readings>>(database, row.text(13), "an outcome's conditions",
                                                     "a list of objects of numbers"),
      .counters = read_json<Readings>(database, row.text(14), "an outcome's counters", "an object of numbers"),
      .final = row.text(15),
      .beaten = row.integer(16) != 0};
  std::erase(outcome.rounds_us, std::vector<double>());
  if (const auto build_seconds = row.real(19)) outcome.cost = {*build_seconds, row.real(20).value_or(0)};
  if (const auto occupancy = row.real(26)) {
    outcome.resources = {row.integer(21), row.integer(22), row.integer(23),
                         row.integer(24), row.integer(25), *occupancy};
  }
  return {.id = id, .outcome = std::move(outcome), .judged = row.integer(17), .revoked = row.text(18)};
}

std::optional<OutcomeRow> find_outcome_row(const Database& database, const std::string& key,
                                           const std::string& answer) {
  const auto id = first_integer({database, "SELECT id FROM outcomes WHERE (key, answer) = (?, ?)", key, answer});
  return id ? std::optional(read_outcome(database, *id)) : std::nullopt;
}

void write_outcome(const Database& database, OutcomeRow& row) {
  const Outcome& outcome = row.outcome;
  const Answer& answer = outcome.answer;
  if (!answer.key.empty()) {
    Statement(database, "INSERT OR IGNORE INTO answers (key, basis, warnings, flops) VALUES (?, ?, ?, ?)", answer.key,
              answer.basis, answer.warnings, answer.flops)
        .step();
  }
  Statement(database, R"sql(
    INSERT INTO outcomes (key, answer, status, reason, message, mismatch, toolchain, timing, rounds_us, time_us, spread,
                          station, conditions, counters, final, beaten, judged, revoked)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)
    ON CONFLICT (key, answer) DO UPDATE
    SET (status, reason, message, mismatch, toolchain, timing, rounds_us, time_us, spread,
         station, conditions, counters, final, beaten, judged, revoked)
        = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18))sql",
            outcome.key, answer.key, to_string(outcome.status), outcome.reason, outcome.message, outcome.mismatch,
            outcome.toolchain, outcome.timing, json_text(outcome.rounds_us), time_us(outcome), spread(outcome),
            outcome.station, conditions_text(outcome.conditions), json_text(finite(outcome.counters)), outcome.final,
            int64_t{outcome.beaten}, row.judged, row.revoked)
      .step();
  if (row.id == 0) row.id = database.last_id();
  write_resources(database, row.id, outcome.resources);
  write_cost(database, row.id, outcome.cost);
}

}  // namespace tw::results
