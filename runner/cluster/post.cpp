#include "runner/cluster/post.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/source/error.h"
#include "runner/cluster/mpi.h"

namespace tw::runner {

using namespace std::chrono_literals;

/// The transfers under way. An empty message is a sign of life.
class Post::Rounds {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  Rounds(const Mpi& mpi, Seconds longest_silence) : mpi_(mpi), longest_silence_(longest_silence) {
    for (int rank = 0; rank < mpi.size(); ++rank) {
      if ((rank == 0) != (mpi.rank() == 0)) peers_[rank];
    }
  }

  /// Moves everything on as far as it goes, and returns the letters that have come.
  std::vector<Letter> make(std::deque<Letter> outgoing) {
    const Clock::time_point now = Clock::now();
    // A process that was suspended along with its peers must not take that for their silence.
    const Seconds elapsed = std::min<Seconds>(now - std::exchange(last_round_, now), 100ms);
    if (!outgoing.empty()) last_letter_ = now;
    for (Letter& letter : outgoing) send(letter.rank, std::move(letter.bytes));
    while (const std::optional<Mpi::Arrival> arrival = mpi_.probe()) {
      Parcel& parcel = peers_.at(arrival->from).incoming.emplace_back(Parcel{Bytes(arrival->bytes)});
      parcel.transfer = mpi_.start_receiving(arrival->from, parcel.bytes);
    }
    std::vector<Letter> letters;
    for (auto& [rank, peer] : peers_) {
      if (peer.lost) continue;
      peer.unheard += elapsed;
      peer.untold += elapsed;
      if (peer.untold > longest_silence_ / 10) send(rank, {});
      advance(peer, peer.outgoing, [](const Bytes& /*sent*/) {});
      advance(peer, peer.incoming, [&, from = rank, &heard = peer](Bytes& bytes) {
        heard.unheard = {};
        if (!bytes.empty()) letters.push_back({from, std::move(bytes)});
      });
      peer.lost = peer.failed || peer.unheard > longest_silence_;
      if (peer.lost) letters.push_back({rank, {}});
    }
    if (!letters.empty()) last_letter_ = now;
    return letters;
  }

  /// For when MPI itself has failed.
  std::vector<Letter> lose_all() {
    std::vector<Letter> letters;
    for (auto& [rank, peer] : peers_) {
      if (!std::exchange(peer.lost, true)) letters.push_back({rank, {}});
    }
    return letters;
  }

  /// A transfer moves only while MPI is being called.
  bool is_moving() const {
    return std::ranges::any_of(peers_, [](const auto& entry) {
      const Peer& peer = entry.second;
      return !peer.lost && !(peer.incoming.empty() && peer.outgoing.empty());
    });
  }

  /// A reply soon follows a letter, or else takes long.
  Seconds pause() const {
    const Seconds quiet = Clock::now() - last_letter_;
    return std::clamp<Seconds>(quiet / 20, 100us, is_moving() && quiet < 1s ? 100us : 10ms);
  }

 private:
  struct Parcel {
    Bytes bytes;
    Mpi::Transfer transfer = nullptr;
  };
  struct Peer {
    std::deque<Parcel> incoming;
    std::deque<Parcel> outgoing;
    Seconds unheard{};
    Seconds untold{};
    bool failed = false;
    bool lost = false;
  };

  void send(int to, Bytes bytes) {
    Peer& peer = peers_.at(to);
    if (peer.lost) return;
    peer.untold = {};
    Parcel parcel{std::move(bytes)};
    try {
      parcel.transfer = mpi_.start_sending(to, parcel.bytes);
      peer.outgoing.push_back(std::move(parcel));
    } catch (const Error&) {
      peer.failed = true;
    }
  }

  void advance(Peer& peer, std::deque<Parcel>& parcels, const auto& on_done) const {
    for (; !peer.failed && !parcels.empty(); parcels.pop_front()) {
      const std::optional<bool> done = mpi_.is_done(parcels.front().transfer);
      peer.failed = !done;
      if (!done.value_or(false)) return;
      on_done(parcels.front().bytes);
    }
  }

  const Mpi& mpi_;
  Seconds longest_silence_;
  std::map<int, Peer> peers_;
  Clock::time_point last_round_ = Clock::now();
  Clock::time_point last_letter_ = Clock::now();
};

Post::Post(std::chrono::duration<double> longest_silence) : longest_silence_(longest_silence) {
  std::promise<void> joined;
  std::future<void> result = joined.get_future();
  thread_ = std::jthread([this, joined = std::move(joined)]() mutable { work(joined); });
  result.get();
}

Post::~Post() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  posted_.notify_one();
}

void Post::work(std::promise<void>& joined) {
  std::optional<Mpi> mpi;
  try {
    mpi.emplace();
  } catch (...) {
    joined.set_exception(std::current_exception());
    return;
  }
  rank_ = mpi->rank();
  size_ = mpi->size();
  joined.set_value();

  Rounds rounds(*mpi, longest_silence_);
  auto deadline = Rounds::Clock::time_point::max();
  std::unique_lock lock(mutex_);
  while (!closing_ || ((!outbox_.empty() || rounds.is_moving()) && Rounds::Clock::now() < deadline)) {
    if (closing_) deadline = std::min(deadline, Rounds::Clock::now() + (agreed_ ? 10s : 100ms));
    std::deque<Letter> outgoing = std::exchange(outbox_, {});
    lock.unlock();
    std::vector<Letter> letters;
    try {
      letters = rounds.make(std::move(outgoing));
    } catch (const Error&) {
      letters = rounds.lose_all();
    }
    lock.lock();
    std::ranges::move(letters, std::back_inserter(inbox_));
    if (!letters.empty()) delivered_.notify_all();
    if (outbox_.empty()) posted_.wait_for(lock, rounds.pause());
  }
  if (agreed_) mpi->finalize();
}

void Post::send(int to, Bytes bytes) {
  const std::lock_guard lock(mutex_);
  outbox_.push_back({to, std::move(bytes)});
  posted_.notify_one();
}

std::optional<Post::Letter> Post::receive() {
  std::unique_lock lock(mutex_);
  if (!delivered_.wait_for(lock, 50ms, [&] { return !inbox_.empty(); })) return std::nullopt;
  Letter letter = std::move(inbox_.front());
  inbox_.pop_front();
  return letter;
}

void Post::agree_to_end() {
  const std::lock_guard lock(mutex_);
  agreed_ = true;
}

}  // namespace tw::runner
