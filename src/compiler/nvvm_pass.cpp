#include "compiler/nvvm_pass.hpp"

#include "compiler/exit_gate.hpp"
#include "compiler/library_calls.hpp"
#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"
#include "toolkit/nvvm.hpp"

namespace cukiln::compiler {
namespace {

using toolkit::Nvvm;

class NvvmProgram {
 public:
  explicit NvvmProgram(const Object& ir) : ir_(ir) { check(api_.create_program(&program_)); }
  NvvmProgram(const NvvmProgram&) = delete;
  NvvmProgram& operator=(const NvvmProgram&) = delete;
  ~NvvmProgram() { api_.destroy_program(&program_); }

  std::string compile(const std::vector<std::string>& options) {
    check(
        api_.add_module_to_program(program_, ir_.bytes.data(), ir_.bytes.size(), ir_.name.c_str()));
    // Of a lazy module, only what is called is taken. If it is missing, the link says so.
    std::error_code missing;
    const auto libdevice = read_file(toolkit::current().file(toolkit::Part::libdevice), missing);
    if (libdevice) {
      check(api_.lazy_add_module_to_program(program_, libdevice->data(), libdevice->size(),
                                            "libdevice"));
    }
    const std::vector<const char*> pointers = c_strings(options);
    const int count = static_cast<int>(pointers.size());
    hold_exit_for_compiles(Tool::nvvm);
    check(api_.verify_program(program_, count, pointers.data()));
    hold_exit_for_compiles(Tool::nvvm);
    check(api_.compile_program(program_, count, pointers.data()));
    return fetch_text(program_, api_.get_compiled_result_size, api_.get_compiled_result);
  }

 private:
  void check(Nvvm::Result result) const {
    if (result == Nvvm::Result::success) return;
    const std::string log =
        to_valid_utf8(fetch_text(program_, api_.get_program_log_size, api_.get_program_log));
    const bool may_be_too_new = contains(log, "parse ") || contains(log, "Producer: ");
    fail<CompileError>(
        "{} does not compile as NVVM IR ({}):\n{}{}", ir_.name, api_.get_error_string(result),
        trim(log),
        may_be_too_new
            ? "\n\nBelow compute capability 10, libNVVM reads the IR of LLVM 7, which has "
              "`float*` and no `ptr`. A newer LLVM can emit PTX, which links as well."
            : "");
  }

  const Object& ir_;
  const Nvvm api_ = toolkit::load_nvvm(toolkit::current());
  Nvvm::Program* program_ = nullptr;
};

}  // namespace

Object run_nvvm(const Object& ir, const std::vector<std::string>& options) {
  const CompileInFlight in_flight;
  return {ir.name, Format::ptx, NvvmProgram(ir).compile(options)};
}

Object compile_libdevice(std::span<const std::string> functions,
                         const std::vector<std::string>& options) {
  toolkit::current().required_file(toolkit::Part::libdevice);
  // What `llvm.used` lists is kept whole and visible, with libdevice's own type.
  // An old libNVVM takes only this spelling of the layout.
  std::string ir =
      "target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-"
      "f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n";
  ir += R"(
    target triple = "nvptx64-nvidia-cuda"
    !nvvmir.version = !{!0}
    !0 = !{i32 2, i32 0}
  )";
  std::vector<std::string> used;
  for (const std::string& function : functions) {
    ir += format("declare void @{}()\n", function);
    used.push_back(format("i8* bitcast (void ()* @{} to i8*)", function));
  }
  ir += format("@llvm.used = appending global [{} x i8*] [{}], section \"llvm.metadata\"\n",
               used.size(), join(used, ", "));
  return run_nvvm({"libdevice", Format::nvvm_ir, std::move(ir)}, options);
}

}  // namespace cukiln::compiler
