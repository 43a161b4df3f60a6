#pragma once

#include <NvInferRuntime.h>

#include <exception>

namespace cukiln::tensorrt {

void report_through(nvinfer1::ILoggerFinder* finder) noexcept;

/// To TensorRT's logger, or to standard error if there is none.
void report(const char* message) noexcept;

/// The body of a method that TensorRT calls, from which no exception may escape.
template <class Result, class Body>
Result guarded(Result on_failure, const Body& body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    report(error.what());
  } catch (...) {
    report("an unknown exception");
  }
  return on_failure;
}

}  // namespace cukiln::tensorrt
