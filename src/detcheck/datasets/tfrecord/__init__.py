"""TFRecord files of `tf.train.Example`s, with the features of the TensorFlow Object Detection API."""
