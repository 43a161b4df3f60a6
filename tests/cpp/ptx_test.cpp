#include <gtest/gtest.h>

#include <bit>
#include <string>

#include "cukiln/error.hpp"
#include "ptx/parser.hpp"

namespace cukiln::ptx {
namespace {

using Kind = Operand::Kind;

/// The header shares the first line, so that `text` keeps its own line numbers.
Module parse_text(const std::string& text) {
  return parse(".version 8.0 .target sm_80 .address_size 64 " + text);
}

Function parse_body(const std::string& body) {
  return parse_text(".entry k() {" + body + "}").functions.at(0);
}

std::string error_of(const std::string& text) {
  try {
    parse_text(text);
  } catch (const CompileError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Ptx, SplitsAnInstructionIntoItsParts) {
  const Function kernel = parse_body(R"(
    .reg .pred p; .reg .f32 %f<4000000000>; .reg .b64 base;
    @!p ld.global.L2::128B.v2.f32 {%f7, _}, [base+-8];)");
  const Instruction& load = kernel.instructions.at(0);
  EXPECT_EQ(load.opcode, "ld");
  EXPECT_EQ(load.modifiers, (std::vector<std::string>{"global", "L2::128B", "v2"}));
  EXPECT_EQ(load.types, std::vector{f32});
  EXPECT_EQ(load.line, 3);
  EXPECT_TRUE(load.guard.value().negated);
  EXPECT_EQ(load.operands.at(0).elements.at(1).kind, Kind::sink);
  EXPECT_EQ(load.operands.at(1).value, -8ULL);
  EXPECT_EQ(kernel.registers, (std::vector{pred, f32, b64}));
}

TEST(Ptx, ReadsEveryKindOfLiteral) {
  const Function kernel = parse_body("any 0x1F, 017, 0b101, 7U, 2*(3+4), -0f3F800000, 1.5e-1;");
  std::vector<std::uint64_t> values;
  for (const Operand& operand : kernel.instructions.at(0).operands) values.push_back(operand.value);
  EXPECT_EQ(values, (std::vector<std::uint64_t>{31, 15, 5, 7, 14, 0xBF80'0000,
                                                std::bit_cast<std::uint64_t>(0.15)}));
}

TEST(Ptx, InnerScopesHideRegistersAndLabels) {
  const Function kernel = parse_body(R"(
    .reg .b32 r;
    next: use r, next;
    { .reg .b64 r; use r, next; next: }
    use r, next;)");
  std::vector<std::pair<int, int>> uses;
  uses.reserve(kernel.instructions.size());
  for (const Instruction& use : kernel.instructions) {
    uses.emplace_back(use.operands.at(0).index, use.operands.at(1).index);
  }
  EXPECT_EQ(uses, (std::vector<std::pair<int, int>>{{0, 0}, {1, 2}, {0, 0}}));
}

TEST(Ptx, LaysOutNestedInitialisers) {
  const Variable table = parse_text(".global .u16 table[][3] = {{1}, {2, 3}};").variables.at(0);
  EXPECT_EQ(table.size, 12);
  ASSERT_EQ(table.initializers.size(), 3);
  EXPECT_EQ(table.initializers[2].offset, 8);
}

TEST(Ptx, KeepsSourceLinesAndSkipsDebugSections) {
  const Module module = parse_text(R"(
    .entry k() {
      .loc 1 10 2
      .loc 2 20 3, function_name $L__info_string0, inlined_at 1 10 2
      .loc 2 30 4, function_name $L__info_string1, inlined_at 2 20 3
      ret;
    }
    .file 1 "C:\\caf\303\251.cu", 0, 0
    .section .debug_str { $L__info_string0: .b8 107, 0 })");
  const Origin origin = module.functions.at(0).instructions.at(0).origin;
  EXPECT_EQ(origin.location.line, 30);
  const Origin call = module.inlined_calls.at(origin.inlined_at.value());
  EXPECT_EQ(call.location.line, 20);
  EXPECT_EQ(module.inlined_calls.at(call.inlined_at.value()).location.line, 10);
  EXPECT_EQ(module.files.at(1), "C:\\caf\303\251.cu");
}

TEST(Ptx, MalformedTextIsRefusedWithItsLine) {
  const std::pair<std::string, std::string> cases[] = {
      {".entry k() {\n bra nowhere; }", "PTX line 2: 'nowhere' is not declared"},
      {".entry k() {\n\n ret }", "PTX line 3: expected an operand, found '}'"},
      {".entry k() { ret;", "PTX line 1: expected an instruction, but the text ends"},
      {".entry k() {}\n.entry k() {}", "PTX line 2: 'k' is defined twice"},
      {"\n/* open", "PTX line 2: a comment is not closed"},
      {".global .b8 a[2] = {1, 2, 3};", "PTX line 1: 'a' has too many initial values"},
      {".global .b64 a[1000000000][1000000000];", "PTX line 1: 'a' is too large"},
      {".global .align 3 .b8 a;", "PTX line 1: an alignment must be a power of 2"},
      {".entry k() " + std::string(100'000, '{'),
       "PTX line 1: scopes nest too deeply: the limit is 64"},
      {".global .b8 a = " + std::string(100'000, '('),
       "PTX line 1: an expression nests too deeply: the limit is 64"},
  };
  for (const auto& [text, message] : cases) EXPECT_EQ(error_of(text), message);
}

}  // namespace
}  // namespace cukiln::ptx
