"""Without its packages, each entry point says what to install."""


def test_importing_imports_no_engine(python):
    result = python("""
        import sys
        from cukiln.engines import export_onnx, ort_session, verify
        print({"torch", "onnx", "onnxruntime", "tensorrt", "tensorrt_lean"} & set(sys.modules))""")
    assert result.stdout == "set()\n", result.stderr


def test_missing_packages(python):
    result = python("""
        import sys, cukiln
        from cukiln.cli import main
        sys.modules.update(torch=None, onnx=None, onnxscript=None)
        for attempt in (
            lambda: cukiln.engines.pytorch,
            lambda: cukiln.engines.export_onnx(None, (), "model.onnx"),
            lambda: cukiln.engines.verify(None, ()),
        ):
            try:
                attempt()
            except cukiln.SetupError as error:
                print(str(error).partition("Run: ")[2])
        sys.exit(main(["verify"]))""")
    command = "pip install torch onnx onnxscript\n"
    assert result.stdout == "pip install torch\n" + 2 * command, result.stderr
    assert result.stderr.endswith(command)
    assert result.returncode == 1
