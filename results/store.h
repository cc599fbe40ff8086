#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "results/database.h"
#include "results/merge.h"
#include "results/records.h"
#include "results/store_file.h"
#include "results/survey.h"
#include "results/winners.h"

namespace tw::results {

/// The trials in an SQLite file, which many processes may share. Many threads may call one object.
/// Every function throws StoreError, and leaves a file that it refuses as it was.
class Store {
 public:
  /// For reading and writing. Makes the store if there is none.
  static Store open(const std::string& path) { return open(path, {}); }
  static Store open(const std::string& path, const StoreOptions& options);
  /// For reading. Gives nothing, and makes nothing, if there is no store yet. An older store is read as it is.
  static std::optional<Store> open_existing(const std::string& path) { return open_existing(path, {}); }
  static std::optional<Store> open_existing(const std::string& path, const StoreOptions& options);
  /// An empty store that is gone with this object.
  static Store in_memory();

  /// Commits a trial before it returns. Under the same answer and timing method, it replaces an earlier one of that
  /// problem, config and code, and its outcome replaces an earlier one of that key. But what a final found stands: its
  /// times, its verdict, and a failure of the very measurement that is given. What is already there is not written.
  void record(const Problem& problem, const Trial& trial);

  /// Commits several trials at once, all or none.
  void record(const Problem& problem, const std::vector<Trial>& trials) { record(problem, trials, {}); }
  void record(const Problem& problem, const std::vector<Trial>& trials, const std::vector<Shortcut>& shortcuts);

  /// Commits the result of a final at once: its trials as `record` does, and `Outcome::beaten` for the outcomes of the
  /// `left_out` keys under the trials' answer.
  void record_final(const Problem& problem, const std::vector<Trial>& finalists,
                    const std::vector<std::string>& left_out);

  /// Says whether the problem's trials that were compared with `answer` are barred from winning. A bar is lifted
  /// only once more of them have matched the answer than have missed it.
  void set_disputed(const Problem& problem, const std::string& answer, bool disputed);

  /// Takes in all that another store holds, in one transaction, as `merge_rows` says.
  Merged merge(const Store& other);

  /// The program's outcome under that answer, or else under another, a right one if there is one.
  std::optional<Outcome> find_outcome(const std::string& key, const std::string& answer) const;

  /// The problems of every kernel of that name.
  std::vector<Problem> problems(const std::string& kernel) const;

  /// For each source, compiler and timing method that the problem was tuned with, the best trial that may win, among
  /// those that matched one answer: expected outputs before a self-made answer, and then the latest. A program that an
  /// undisputed answer found wrong may not win. The best is not beaten if any is not, then the fastest, and then the
  /// config whose text sorts first.
  std::vector<Trial> winners(const Problem& problem) const { return winners(problem, {}); }
  std::vector<Trial> winners(const Problem& problem, const SourceChoice& sources) const;

  /// The problem's trials whose answers are not disputed, oldest first.
  std::vector<Sketch> history(const Problem& problem) const;

  // Parts of a history, whose cost does not grow with the store. A series is the trials that share a
  // `Sketch::version`, which is its number here.

  /// The last `most` series that the problem began, latest first.
  std::vector<int64_t> series(const Problem& problem, int64_t most) const;
  /// Its latest `most` trials and its best `most`, oldest first. So it is whole if they are fewer than `most`.
  std::vector<Sketch> sample(int64_t series, int64_t most) const;
  /// Its trials of those configs, oldest first.
  std::vector<Sketch> sample(int64_t series, const std::vector<std::string>& configs) const;

  /// The shortcut that was last recorded in that slot.
  std::optional<Shortcut> find_shortcut(const std::string& slot) const;

  /// The mean cost of the problem's trials, or else of the kernel's on that device; nothing if none has a cost.
  std::optional<Cost> typical_cost(const Problem& problem) const;

  /// Notes that a search expected no more gain. `key` is a hash of its space and of what it had tried.
  void set_converged(const std::string& key);
  bool has_converged(const std::string& key) const;

  // What reports are made of.

  /// Replaces the problem's manifest of that file's name and timing method. The stored environment stays, unless
  /// something was `measured` in this one.
  void record_manifest(const Problem& problem, const Manifest& manifest, bool measured);
  /// Replaces the problem's rematch of that code and timing method.
  void record_rematch(const Problem& problem, const Rematch& rematch);
  void record_listing(const Listing& listing);
  /// Replaces the problem's advice of that code and timing method.
  void record_advice(const Problem& problem, const Advice& advice);
  /// Of the problem's device and threads. Of two measurements of a peak, the higher stays.
  void record_peaks(const Problem& problem, const Readings& peaks);

  std::optional<Listing> listing(const std::string& code) const;
  std::vector<Advice> advice(const Problem& problem) const;
  Readings peaks(const Problem& problem) const;
  /// The bytes of an attachment, if they were kept.
  std::optional<std::string> attachment(const std::string& hash) const;
  /// As `read_campaigns`.
  std::vector<Campaign> campaigns(const Survey& survey = {}) const;

 private:
  explicit Store(std::unique_ptr<StoreFile> file) : file_(std::move(file)) {}

  std::unique_ptr<StoreFile> file_;
};

}  // namespace tw::results
