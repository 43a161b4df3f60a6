// run_onnx LIBRARY MODEL EXTENT... reads the model's one input, and prints its first output.

#include <onnxruntime_cxx_api.h>

#include <filesystem>
#include <iostream>
#include <iterator>
#include <span>
#include <vector>

int main(int count, char** words) try {
  if (count < 3) throw std::invalid_argument("usage: run_onnx LIBRARY MODEL EXTENT... < numbers");
  const Ort::Env environment;
  Ort::SessionOptions options;
  options.RegisterCustomOpsLibrary(std::filesystem::path(words[1]).c_str());  // All cukiln needs.
  Ort::Session session(environment, std::filesystem::path(words[2]).c_str(), options);

  std::vector<std::int64_t> shape;
  for (int i = 3; i < count; ++i) shape.push_back(std::stoll(words[i]));
  std::vector<float> numbers(std::istream_iterator<float>(std::cin), {});
  const auto host = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  const auto x =
      Ort::Value::CreateTensor(host, numbers.data(), numbers.size(), shape.data(), shape.size());

  const std::string input = session.GetInputNames().at(0), output = session.GetOutputNames().at(0);
  const char *inputs[] = {input.c_str()}, *outputs[] = {output.c_str()};
  const auto y = std::move(session.Run({}, inputs, &x, 1, outputs, 1)[0]);
  const std::size_t size = y.GetTensorTypeAndShapeInfo().GetElementCount();
  for (const float value : std::span(y.GetTensorData<float>(), size)) std::cout << value << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
