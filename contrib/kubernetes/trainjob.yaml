# A TrainJob for Kubeflow Trainer, on an MPI runtime. Not run on a Kubernetes cluster.
# The image needs Open MPI, sshd, the program and mpiguard. See docs/command.md.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: hello
spec:
  runtimeRef:
    kind: ClusterTrainingRuntime
    name: YOUR-MPI-RUNTIME
  trainer:
    image: YOUR-IMAGE
    numNodes: 3
    command: [mpiguard, run, --timeout, "300", --]
    args: [mpirun, -n, "3", /app/hello]
