name: desk
concurrency: 4
limits:
  model_calls: 50
nodes:
  - name: triage
    kind: classify
    agent: judge
    branches:
      left: [drafts]
      right: [apology]
  - name: drafts
    agent: writer
    task: "Réponse {item} to {input}"
    over: [short, long]
  - name: apology
    agent: writer
  - name: best
    kind: tournament
    agent: judge
    over: drafts
  - name: polish
    kind: loop
    agent: writer
    task: |
      Improve this:
      {best}
    max_iters: 2
    until: DONE
  - name: reply
    kind: reduce
    reducer: second_line
    depends_on: [apology]
