# Everything that the tests, the demo and the benchmarks run.
channels: [conda-forge]
dependencies:
  - nodejs=24.16.0
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd=3.4.16
  - kubernetes-helm=4.2.0
  - python=3.12
  - moto=5.1.22
  - flask=3.1.3
  - flask-cors=6.0.2
  - jsonpath-ng=1.8.0
