# A pod that tcwatch watches, with no change to its image or command. See docs/cluster.md.
apiVersion: v1
kind: Pod
metadata:
  name: train
  labels: {team: vision}
spec:
  restartPolicy: Never
  containers:
    - name: train
      image: your-image
      resources:
        limits: {nvidia.com/gpu: 1}
      env:
        - {name: LD_PRELOAD, value: /opt/tcwatch/libtcwatch.so}
        - {name: TCWATCH_OUTPUT, value: /shared/tcwatch}
        - {name: TCWATCH_QUIET, value: "1"}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: TEAM, valueFrom: {fieldRef: {fieldPath: "metadata.labels['team']"}}}
        - {name: TCWATCH_LABELS, value: team=$(TEAM)}
      volumeMounts:
        - {name: shim, mountPath: /opt/tcwatch, readOnly: true}
        - {name: captures, mountPath: /shared/tcwatch}
  volumes:
    - {name: shim, hostPath: {path: /opt/tcwatch}}
    - {name: captures, persistentVolumeClaim: {claimName: tcwatch}}
