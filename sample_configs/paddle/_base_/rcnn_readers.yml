TrainReader:
  batch_size: 2
  collate_batch: false
  sample_transforms: &steps
    - Decode: {}
    - Resize: {target_size: [100, 150], keep_ratio: true}
    - NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}
    - Permute: {}
  batch_transforms: &padding
    - PadBatch: {pad_to_stride: 32}

EvalReader: {sample_transforms: *steps, batch_transforms: *padding}
TestReader: {sample_transforms: *steps, batch_transforms: *padding}
