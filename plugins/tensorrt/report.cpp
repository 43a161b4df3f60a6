#include "report.hpp"

#include <atomic>
#include <cstdio>

#include "tensorrt/release.hpp"

namespace cukiln::tensorrt {
namespace {

std::atomic<nvinfer1::ILoggerFinder*> logger_finder = nullptr;

}  // namespace

void report_through(nvinfer1::ILoggerFinder* finder) noexcept {
  // The plugins' interfaces are laid out alike in TensorRT 10 and 11, but the logger's are not.
  const bool is_foreign =
      guarded(true, [] { return is_another_release_loaded(NV_TENSORRT_MAJOR); });
  logger_finder = is_foreign ? nullptr : finder;
}

void report(const char* message) noexcept {
  nvinfer1::ILoggerFinder* finder = logger_finder;
  if (nvinfer1::ILogger* logger = finder != nullptr ? finder->findLogger() : nullptr) {
    logger->log(nvinfer1::ILogger::Severity::kERROR, message);
  } else {
    std::fprintf(stderr, "cukiln: %s\n", message);
  }
}

}  // namespace cukiln::tensorrt
