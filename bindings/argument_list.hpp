#pragma once

#include <span>
#include <vector>

#include "cukiln/argument.hpp"

namespace cukiln::python {

/// Room for one launch's arguments, which is on the stack unless they are unusually many.
class ArgumentList {
 public:
  explicit ArgumentList(std::size_t count) : first_(room_.arguments), count_(count) {
    if (count > usual_most) [[unlikely]] {
      overflow_.resize(count);
      first_ = overflow_.data();
    }
  }
  ArgumentList(const ArgumentList&) = delete;
  ArgumentList& operator=(const ArgumentList&) = delete;

  std::size_t size() const { return count_; }

  /// Where the owner constructs an argument, as it must each one before `span` is read.
  void* place_of(std::size_t position) { return first_ + position; }

  std::span<detail::Argument> span() const { return {first_, count_}; }

 private:
  static constexpr std::size_t usual_most = 16;

  /// Not initialised, as an array of variants would be.
  union Room {
    Room() {}  // NOLINT(modernize-use-equals-default)
    detail::Argument arguments[usual_most];
  } room_;
  std::vector<detail::Argument> overflow_;
  detail::Argument* first_;
  std::size_t count_;
};

}  // namespace cukiln::python
