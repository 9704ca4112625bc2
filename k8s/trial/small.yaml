# Requests that fit a laptop's cluster.
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  template:
    spec:
      containers: [{name: matchbus, resources: {requests: {cpu: 50m, memory: 96Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  template:
    spec:
      containers: [{name: matchbus, resources: {requests: {cpu: 50m, memory: 96Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lobby}
spec:
  template:
    spec:
      containers: [{name: matchbus, resources: {requests: {cpu: 50m, memory: 96Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: matchmaker}
spec:
  template:
    spec:
      containers: [{name: matchbus, resources: {requests: {cpu: 50m, memory: 96Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: jobs}
spec:
  template:
    spec:
      containers: [{name: matchbus, resources: {requests: {cpu: 50m, memory: 96Mi}}}]
