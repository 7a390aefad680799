# Instead of the manifests one folder up, on a cluster that has KServe.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: samepad
spec:
  predictor:
    enableServiceLinks: false
    containers:
      - name: kserve-container
        image: samepad # push the result of `make docker`, and name it here
        args: [--models, /mnt/models]
        env:
          - {name: PROTOCOL, value: v2}
          - {name: STORAGE_URI, value: "pvc://samepad-models"} # KServe puts it at /mnt/models
        ports:
          - {containerPort: 8080, protocol: TCP}
        resources:
          requests: {cpu: "1", memory: 1Gi}
          limits: {cpu: "2", memory: 4Gi}
        readinessProbe:
          httpGet: {path: /v2/health/ready, port: 8080}
        securityContext:
          runAsNonRoot: true
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
