#include <gmock/gmock.h>

#include "c2bridge/core/logging.h"
#include "c2bridge/tests/support/test_device.h"

int main(int argc, char** argv) {
  c2bridge::InitLogging();
  c2bridge::test::StartTestDevice();
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
