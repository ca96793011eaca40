containers:
  - name: gateway
    image: snowflake-gateway
    args: [--pool=100-199]
    env:
      - name: SNOWFLAKE_REGISTRY
        valueFrom: {secretKeyRef: {name: gateway, key: registry}}
    readinessProbe: {httpGet: {path: /healthz, port: 8080}}
    livenessProbe: {httpGet: {path: /livez, port: 8080}, initialDelaySeconds: 10}
    securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
