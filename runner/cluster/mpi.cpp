#include "runner/cluster/mpi.h"

#include <fmt/core.h>

#include <cstdlib>
#include <string_view>

#include "compiler/source/error.h"
#include "runner/launch/recipe.h"

// The binary interface of libmpi.so.40, which Open MPI has kept since 3.0. It is spelled out here so that building
// needs no MPI. A handle is the address of an object in the library.
namespace tw::runner {
namespace {

constexpr int kAnySource = -1;
constexpr int kOnlyTag = 0;
constexpr int kThreadFunneled = 1;
constexpr const char* kRunAlone = "TILEWRIGHT_MPI=0 makes each process tune on its own";

struct MpiStatus {
  int source = 0;
  int tag = 0;
  int error = 0;
  int cancelled = 0;
  size_t count = 0;
};

launch::SharedLibrary open_mpi() {
  try {
    return {"libmpi.so.40", launch::SharedLibrary::Lifetime::Process};
  } catch (const launch::Failure& failure) {
    throw Error({},
                fmt::format("cannot spread over {} processes without Open MPI: {}", launched_ranks(), failure.what()),
                fmt::format("install it (Debian's openmpi-bin) or load its module; {}", kRunAlone));
  }
}

}  // namespace

int launched_ranks() {
  const char* choice = std::getenv("TILEWRIGHT_MPI");
  if (choice != nullptr && std::string_view(choice) == "0") return 1;
  // Not SLURM_NTASKS, which a batch script has as well.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name)) return static_cast<int>(std::strtol(count, nullptr, 10));
  }
  return 1;
}

template <typename... Arguments>
int Mpi::attempt(const char* function, Arguments... arguments) const {
  return library_.function<int (*)(Arguments...)>(function)(arguments...);
}

template <typename... Arguments>
void Mpi::call(const char* function, Arguments... arguments) const {
  if (const int code = attempt(function, arguments...); code != 0) {
    throw Error({}, fmt::format("{} failed with the code {}", function, code));
  }
}

Mpi::Mpi()
    : library_(open_mpi()),
      world_(library_.function<void*>("ompi_mpi_comm_world")),
      byte_(library_.function<void*>("ompi_mpi_byte")) {
  int provided = 0;
  call("MPI_Init_thread", static_cast<int*>(nullptr), static_cast<char***>(nullptr), kThreadFunneled, &provided);
  call("MPI_Comm_set_errhandler", world_, library_.function<void*>("ompi_mpi_errors_return"));
  call("MPI_Comm_rank", world_, &rank_);
  call("MPI_Comm_size", world_, &size_);
  if (size_ == launched_ranks()) return;
  finalize();
  throw Error({}, fmt::format("{} processes were started, but Open MPI sees {}", launched_ranks(), size_),
              fmt::format("use Open MPI's mpirun, or srun --mpi=pmix; {}", kRunAlone));
}

Mpi::Transfer Mpi::start_sending(int to, std::span<const uint8_t> bytes) const {
  Transfer transfer = nullptr;
  call("MPI_Isend", bytes.data(), static_cast<int>(bytes.size()), byte_, to, kOnlyTag, world_, &transfer);
  return transfer;
}

Mpi::Transfer Mpi::start_receiving(int from, std::span<uint8_t> bytes) const {
  Transfer transfer = nullptr;
  call("MPI_Irecv", bytes.data(), static_cast<int>(bytes.size()), byte_, from, kOnlyTag, world_, &transfer);
  return transfer;
}

std::optional<bool> Mpi::is_done(Transfer& transfer) const {
  int done = 0;
  MpiStatus status;
  return attempt("MPI_Test", &transfer, &done, &status) == 0 ? std::optional(done != 0) : std::nullopt;
}

std::optional<Mpi::Arrival> Mpi::probe() const {
  int found = 0;
  MpiStatus status;
  call("MPI_Iprobe", kAnySource, kOnlyTag, world_, &found, &status);
  if (found == 0) return std::nullopt;
  Arrival arrival{.from = status.source};
  call("MPI_Get_count", &status, byte_, &arrival.bytes);
  return arrival;
}

void Mpi::finalize() const { attempt("MPI_Finalize"); }

}  // namespace tw::runner
