# One sweep on a cluster of its own, which is removed afterwards. For KubeRay 1.6 or later.
# Point `image` at the registry that you pushed deploy/Dockerfile's image to.
#   kubectl apply -f deploy/kuberay/results.yaml -f deploy/kuberay/job.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: teamwire-sweep
spec:
  entrypoint: teamwire sweep /opt/teamwire/examples/token-reach.toml --out /results/reach
  backoffLimit: 2 # if the head is lost, the same command finishes the sweep on a new cluster
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token }
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
      securityContext: &unprivileged
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams:
        num-cpus: "0" # the head runs the command and the world, and hosts no agents
      template:
        spec:
          automountServiceAccountToken: true # the autoscaler asks Kubernetes for pods
          securityContext: &user { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
          containers:
            - name: head
              image: &image teamwire:0.1.0
              env: &settings
                - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
                - { name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9" }
                - { name: RAY_health_check_period_ms, value: "1000" }
                - { name: RAY_health_check_timeout_ms, value: "2000" }
                - { name: RAY_health_check_failure_threshold, value: "5" }
              securityContext: *unprivileged
              resources:
                requests: { cpu: "2", memory: 4Gi }
                limits: { cpu: "2", memory: 4Gi }
              volumeMounts:
                - { name: results, mountPath: /results }
          volumes:
            - name: results
              persistentVolumeClaim: { claimName: teamwire-results }
    workerGroupSpecs:
      - groupName: workers
        replicas: 3
        minReplicas: 0
        maxReplicas: 100
        rayStartParams: {}
        template:
          spec:
            automountServiceAccountToken: false
            securityContext: *user
            containers:
              - name: worker
                image: *image
                env: *settings
                securityContext: *unprivileged
                resources:
                  requests: { cpu: "4", memory: 4Gi }
                  limits: { cpu: "4", memory: 4Gi }
