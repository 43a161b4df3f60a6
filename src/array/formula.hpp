#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "array/routine.hpp"
#include "support/memo.hpp"

namespace cukiln::detail {

/// Operations on the elements of some operands, which run as one kernel. An ordinary operation is a
/// formula with one step. It has no dtypes until it is evaluated.
class CUKILN_API Formula {
 public:
  /// A value in the formula. The first few are the operands.
  using Node = int;

  struct Step {
    std::optional<Op> op = {};  ///< None for an operand or a constant.
    std::array<Node, 3> operands = {};
    std::optional<DType> dtype = {};
    bool is_operator = false;  ///< Python's, which makes a number of numbers.
    bool is_in_place = false;  ///< So an array on the left keeps its dtype.
    Number constant = {};
  };

  /// `name` is an identifier.
  Formula(std::string name, int operands);

  const std::string& name() const { return name_; }
  int operand_count() const { return operands_; }
  std::size_t result_count() const { return results_.size(); }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Node>& results() const { return results_; }

  // It is built by one thread, and may then be evaluated by any.

  Node add(const Step& step);
  void add_result(Node node) { results_.push_back(node); }

  /// Each of `results` is an array to write to, or is given a new one. They all have the shape that
  /// the operands broadcast to. `dtype` applies to the last step.
  void evaluate(std::span<const Operand> operands, std::span<std::optional<Array>> results,
                std::optional<DType> dtype = {}) const;

 private:
  /// Where one of a routine's inputs comes from. A number is converted on the host, once for each
  /// step that uses it, so that a value that does not fit is refused there.
  struct Feed {
    Node node;
    DType dtype;
    bool is_integer_exponent = false;
  };

  /// The formula for operands of given dtypes.
  struct Typed {
    Routine routine;
    std::vector<Feed> feeds = {};
    std::vector<DType> results = {};
  };

  class Typing;

  std::string name_;
  int operands_;
  std::vector<Step> steps_;
  std::vector<Node> results_;
  Memo<Typed> typed_;
};

}  // namespace cukiln::detail
