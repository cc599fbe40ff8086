// Stream capture and graphs.
#include <set>
#include <utility>

#include "tests/runner/stand_in/context.h"

struct CUgraphExec_st {
  CUgraph_st graph;
};

namespace tw::stand_in {
namespace {

std::set<CUgraph> captures;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

}  // namespace

bool spoils_capture(bool unless_relaxed) {
  if (unless_relaxed && capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  for (CUgraph graph : captures) graph->is_spoilt = true;
  return !captures.empty();
}

}  // namespace tw::stand_in

using namespace tw::stand_in;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return perform(stream != nullptr && stream->capture == nullptr && mode == CU_STREAM_CAPTURE_MODE_GLOBAL,
                 [&] { captures.insert(stream->capture = new CUgraph_st); });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const bool is_on = stream != nullptr && stream->capture != nullptr;
  return perform(true, [&] { *status = is_on ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE; });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  if (stream == nullptr || stream->capture == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  captures.erase(*graph = std::exchange(stream->capture, nullptr));
  if (!(*graph)->is_spoilt) return readiness();
  delete std::exchange(*graph, nullptr);
  return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphInstantiate(CUgraphExec* made, CUgraph graph, unsigned long long flags) {
  return perform(graph != nullptr && flags == 0, [&] { *made = new CUgraphExec_st{*graph}; });
}

CUresult cuGraphLaunch(CUgraphExec made, CUstream stream) {
  CUresult result = readiness();
  for (const auto& node : made->graph.nodes) result = enqueue(stream, true, node);
  return result;
}

CUresult cuGraphExecDestroy(CUgraphExec made) {
  delete made;
  return readiness();
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return readiness();
}
