apiVersion: v1
kind: Service
metadata:
  name: samepad
spec:
  selector: {app: samepad}
  ports:
    - {name: http, port: 80, targetPort: http}
