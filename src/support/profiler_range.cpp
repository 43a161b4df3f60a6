#include "support/profiler_range.hpp"

#ifdef CUKILN_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace cukiln {

#ifdef CUKILN_HAS_NVTX

void* ProfilerRange::open_domain() {
  static void* const domain = nvtxDomainCreateA("cukiln");
  return domain;
}

void ProfilerRange::push(void* domain, const std::string& message) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = message.c_str();
  nvtxDomainRangePushEx(static_cast<nvtxDomainHandle_t>(domain), &event);
}

void ProfilerRange::pop(void* domain) {
  nvtxDomainRangePop(static_cast<nvtxDomainHandle_t>(domain));
}

#else  // A C++-only build may lack NVIDIA's headers, and CMake has then said so.

void* ProfilerRange::open_domain() { return nullptr; }
void ProfilerRange::push(void*, const std::string&) {}
void ProfilerRange::pop(void*) {}

#endif

}  // namespace cukiln
