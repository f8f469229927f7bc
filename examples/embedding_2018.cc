// embedding.cc as it was written until mid-2018, with a Predictor. It needs -DC2BRIDGE_CAFFE2_2018.
#include <caffe2/core/init.h>
#include <caffe2/core/predictor.h>
#include <caffe2/utils/proto_utils.h>

#include <iostream>

CAFFE2_DEFINE_string(init_net, "", "The net that fills the weights.");
CAFFE2_DEFINE_string(predict_net, "", "The net to run.");

namespace caffe2 {
namespace {

void Run() {
  NetDef init_net;
  NetDef predict_net;
  CAFFE_ENFORCE(ReadProtoFromFile(FLAGS_init_net, &init_net));
  CAFFE_ENFORCE(ReadProtoFromFile(FLAGS_predict_net, &predict_net));
  predict_net.mutable_device_option()->set_device_type(CPU);
  Predictor predictor(init_net, predict_net);

  const vector<TIndex> shape{1, 1, 28, 28};
  const TensorCPU image(shape, vector<float>(shape[2] * shape[3], 0.5F), nullptr);
  auto* data = predictor.ws()->CreateBlob("data")->GetMutable<TensorCPU>();
  data->CopyFrom(image);
  Predictor::TensorVector outputs;
  CAFFE_ENFORCE(predictor.run({data}, &outputs));

  const TensorCPU scores = outputs[0]->Clone();
  outputs[0]->FreeMemory();
  for (TIndex i = 0; i < scores.size(); ++i) std::cout << scores.data<float>()[i] << '\n';
}

}  // namespace
}  // namespace caffe2

int main(int argc, char** argv) try {
  caffe2::GlobalInit(&argc, &argv);
  caffe2::Run();
  google::protobuf::ShutdownProtobufLibrary();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
