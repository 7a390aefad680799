apiVersion: apps/v1
kind: Deployment
metadata:
  name: samepad
spec: # the autoscaler sets the number of replicas
  selector:
    matchLabels: {app: samepad}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: samepad}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 75 # the drain delay and the deadline
      containers:
        - name: samepad
          image: samepad # push the result of `make docker`, and name it here
          imagePullPolicy: IfNotPresent
          env:
            - {name: SAMEPAD_DRAIN_DELAY, value: "5"} # until every node has dropped the endpoint
          ports:
            - {name: http, containerPort: 8080}
          resources: # threads and the memory budget follow the limits
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
