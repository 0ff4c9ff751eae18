# An MPIJob for Kubeflow's MPI Operator. Not run on a Kubernetes cluster.
# The image needs Open MPI, sshd, the program and mpiguard. See docs/command.md.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: hello
spec:
  mpiImplementation: OpenMPI
  slotsPerWorker: 1
  sshAuthMountPath: /home/mpiuser/.ssh
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: YOUR-IMAGE
              securityContext: {runAsUser: 1000}
              command: [mpiguard, run, --timeout, "300", --]
              args: [mpirun, -n, "2", /app/hello]
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: YOUR-IMAGE
              securityContext: {runAsUser: 1000}
              command: [/usr/sbin/sshd, -De, -f, /home/mpiuser/.sshd_config]
