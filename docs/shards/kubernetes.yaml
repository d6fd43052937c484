# You supply an image with `rig` and /suite/suite.yaml, the secret `rig-keys`, and the claim `rig-results`,
# which must be empty and ReadWriteMany. For a `command` agent the image needs bubblewrap too, and the nodes
# and the claim must support user namespaces.
#
#   kubectl apply -f kubernetes.yaml
#   kubectl wait --for=condition=complete job/rig-shards --timeout=12h
#   kubectl patch job/rig-merge -p '{"spec": {"suspend": false}}'
apiVersion: batch/v1
kind: Job
metadata:
  name: rig-shards
spec:
  completionMode: Indexed
  completions: 8 # Also in the command.
  parallelism: 8
  # Only once a pod has ended is its folder free.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    spec:
      restartPolicy: Never
      # Only a `command` agent needs this and the security context, for a sandbox inside the pod.
      hostUsers: false
      securityContext: {fsGroup: 1000}
      containers:
        - name: rig
          image: registry.example/rig-suite:1
          securityContext:
            runAsUser: 1000
            allowPrivilegeEscalation: false
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          command:
            - sh
            - -c
            - |
              # A shard that has finished exits with 1 or 3.
              rig run /suite/suite.yaml --jobs 16 --resume \
                --shard "$((JOB_COMPLETION_INDEX + 1))/8" --out "/results/shard-$JOB_COMPLETION_INDEX"
              code=$?
              case $code in 1 | 3) exit 0 ;; *) exit $code ;; esac
          envFrom: [{secretRef: {name: rig-keys}}]
          volumeMounts: [{name: results, mountPath: /results}]
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: rig-results}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rig-merge
spec:
  suspend: true
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: rig
          image: registry.example/rig-suite:1
          command: [sh, -c, "rig merge /results/shard-* --out /results/whole"]
          volumeMounts: [{name: results, mountPath: /results}]
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: rig-results}
