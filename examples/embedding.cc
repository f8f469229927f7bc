// A program that embeds a Workspace. It prints the scores of an even grey 28x28 image.
#include <caffe2/core/init.h>
#include <caffe2/core/workspace.h>
#include <caffe2/utils/proto_utils.h>

#include <algorithm>
#include <iostream>

C10_DEFINE_string(init_net, "", "The net that fills the weights.");
C10_DEFINE_string(predict_net, "", "The net to run.");

int main(int argc, char** argv) try {
  caffe2::GlobalInit(&argc, &argv);
  caffe2::NetDef init_net;
  caffe2::NetDef predict_net;
  CAFFE_ENFORCE(caffe2::ReadProtoFromFile(FLAGS_init_net, &init_net));
  CAFFE_ENFORCE(caffe2::ReadProtoFromFile(FLAGS_predict_net, &predict_net));

  caffe2::Workspace workspace;
  for (const std::string& name : predict_net.external_input()) workspace.CreateBlob(name);
  CAFFE_ENFORCE(workspace.CreateNet(predict_net));
  CAFFE_ENFORCE(workspace.RunNetOnce(init_net));

  caffe2::Tensor* image = BlobGetMutableTensor(workspace.GetBlob("data"), caffe2::CPU);
  image->Resize(1, 1, 28, 28);
  std::fill_n(image->mutable_data<float>(), image->numel(), 0.5F);
  CAFFE_ENFORCE(workspace.RunNet(predict_net.name()));

  const auto& scores = workspace.GetBlob(predict_net.external_output(0))->Get<caffe2::Tensor>();
  for (int64_t i = 0; i < scores.numel(); ++i) std::cout << scores.data<float>()[i] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
