apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workerscalers.linkcard.example
spec:
  group: linkcard.example
  scope: Namespaced
  names: { kind: WorkerScaler, plural: workerscalers, singular: workerscaler }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Replicas, type: integer, jsonPath: .status.replicas }
        - { name: Ready, type: integer, jsonPath: .status.readyReplicas }
        - { name: Depth, type: integer, jsonPath: .status.depth }
        - { name: P99, type: string, jsonPath: .status.p99 }
        - { name: Reason, type: string, jsonPath: .status.reason }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Message, type: string, jsonPath: .status.message, priority: 1 }
      schema:
        openAPIV3Schema:
          description: Scales linkcard's workers on queue depth and the p99 of queue wait, or web on event loop utilization and request p99.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [deployment, stage, maxReplicas]
              x-kubernetes-validations:
                - rule: self.minReplicas <= self.maxReplicas
                  message: minReplicas must not be above maxReplicas
                - rule: self.minReplicas > 0 || self.stage == 'browse'
                  fieldPath: .minReplicas
                  message: only the browse stage can scale to zero
              properties:
                deployment:
                  description: The Deployment to scale, in this namespace.
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$'
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: deployment cannot be changed }
                stage:
                  description: The work that the Deployment's pods do.
                  type: string
                  enum: [fetch, browse, render, web]
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: stage cannot be changed }
                minReplicas:
                  type: integer
                  minimum: 0
                  maximum: 1000
                  default: 1
                maxReplicas:
                  type: integer
                  minimum: 1
                  maximum: 1000
                p99TargetSeconds:
                  description: The p99 of the time that a live card waits for a worker of this stage. For web, the p99 of request duration.
                  type: number
                  maximum: 30
                  default: 1
                  # The API server would round a `minimum` down to 0 when it checks a whole number.
                  x-kubernetes-validations:
                    - { rule: self >= 0.01, message: must be at least 0.01 }
                drainSeconds:
                  description: The target time to drain a backlog.
                  type: integer
                  minimum: 1
                  maximum: 86400
                  default: 60
                shrinkDelaySeconds:
                  description: How long the load must stay low before pods are removed.
                  type: integer
                  minimum: 1
                  maximum: 86400
                  default: 60
                paused:
                  description: Stops scaling. The status is still updated.
                  type: boolean
                  default: false
            status:
              type: object
              properties:
                observedGeneration: { type: integer }
                replicas: { type: integer }
                readyReplicas: { type: integer }
                depth:
                  description: Jobs that wait for capacity, in the broker, the pods and the store.
                  type: integer
                p99:
                  description: The live lane's queue wait over 15 s, or the age of its oldest job if that is greater. For web, request duration.
                  type: string
                reason:
                  description: The reason for the last decision.
                  type: string
                message: { type: string }
                lastScale:
                  description: The last change of the replica count.
                  type: object
                  properties:
                    time: { type: string, format: date-time }
                    from: { type: integer }
                    to: { type: integer }
                    reason: { type: string }
                    message: { type: string }
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ['True', 'False'] }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer }
                      lastTransitionTime: { type: string, format: date-time }
