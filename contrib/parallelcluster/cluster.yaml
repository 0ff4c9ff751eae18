# Merge this into a cluster configuration. It has not been run on AWS.
# For a cluster that already exists, put the head node's action under OnNodeUpdated.
HeadNode:
  CustomActions:
    OnNodeConfigured:
      Script: s3://YOUR-BUCKET/install-mpiguard.sh
      Args:
        - s3://YOUR-BUCKET/mpiguard-0.2.0.tar.gz
        - sha256=THE-TARBALLS-SHA-256
        - mode=observe
  Iam:
    S3Access:
      - BucketName: YOUR-BUCKET
Scheduling:
  Scheduler: slurm
  SlurmQueues:
    - Name: compute
      # Optional: on these nodes the action only writes a health report to the node's log.
      CustomActions:
        OnNodeConfigured:
          Script: s3://YOUR-BUCKET/install-mpiguard.sh
          Args:
            - report
      Iam:
        S3Access:
          - BucketName: YOUR-BUCKET
