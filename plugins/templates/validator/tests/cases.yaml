- name: passes finished text
  output: All done.
  expect:
    verdict: pass

- name: names each line with the marker
  output: "Intro\nFIXME: the rest"
  config: {marker: FIXME}
  expect:
    verdict: fail
    errors: [line 2 holds FIXME]
