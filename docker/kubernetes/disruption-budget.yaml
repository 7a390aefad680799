apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: samepad
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: samepad}
