#include <jni.h>

JNIEXPORT void JNICALL Java_Blocks_nothing(JNIEnv *env, jclass class) {
    (void)env, (void)class;
}
