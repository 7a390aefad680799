# Instead of the manifests one folder up, on a cluster that has KServe.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: samepad
spec:
  predictor:
    terminationGracePeriodSeconds: 75 # the drain delay and the deadline
    containers:
      - name: kserve-container
        image: samepad # push the result of `make docker`, and name it here
        args: [--models, /mnt/models]
        env:
          - {name: PROTOCOL, value: v2}
          - {name: SAMEPAD_DRAIN_DELAY, value: "5"} # until every node has dropped the endpoint
          - {name: STORAGE_URI, value: "pvc://samepad-models"} # KServe puts it at /mnt/models
        ports:
          - {containerPort: 8080, protocol: TCP}
        resources:
          requests: {cpu: "1", memory: 1Gi}
          limits: {cpu: "2", memory: 4Gi}
        readinessProbe:
          httpGet: {path: /v2/health/ready, port: 8080}
          periodSeconds: 2
        livenessProbe:
          httpGet: {path: /v2/health/live, port: 8080}
        securityContext:
          runAsNonRoot: true
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
