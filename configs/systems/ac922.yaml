# Sources:
#   pearson     Carl Pearson, "Heterogeneous System and Application Communication Modeling", 2018
version: 1
description: IBM AC922 with four V100s and NVLink to its two POWER9s
gpu: v100
gpus: 4
set:
  host.wait_time: 2.9us            # pearson
  host.bandwidth: 92GB/s           # pearson: copies between GPUs by way of the host
  host.staging_bandwidth: 32GB/s   # pearson
  host.page_size: 64KiB
  copy.host_latency: 9.5us         # pearson
  copy.peer_latency: 12.5us        # pearson
  copy.staged_latency: 18us        # pearson
  paging.batch_latency: 4us        # pearson
  paging.wake_latency: 62us        # pearson
  paging.fault_time: 0.7us         # pearson
  paging.peer_time: 14us           # pearson
  paging.page_time: 1.14us         # pearson
  paging.host_fault_latency: 24us  # pearson
  paging.prefetch_latency: 86us    # pearson
links:
  - {from: cpu0, to: [gpu0, gpu1], kind: nvlink, count: 3}
  - {from: cpu1, to: [gpu2, gpu3], kind: nvlink, count: 3}
  - {from: gpu0, to: gpu1, kind: nvlink, count: 3}
  - {from: gpu2, to: gpu3, kind: nvlink, count: 3}
  - {from: cpu0, to: cpu1, kind: nvlink, bandwidth: 32GB/s}   # the X-Bus; an estimate
