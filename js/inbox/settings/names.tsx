// What the inbox calls each project and machine.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

import { announce } from "../announce";
import { call, path } from "../api";
import { useAction } from "../hooks";
import { projects, sessions } from "../live/feed";
import { Icon } from "../parts/icon";
import { Problem, ProjectIcon } from "../parts/small";

export function Names() {
  if (projects.value.size === 0) return null;
  const machines = new Map(
    [...sessions.value.values()].map((one) => [one.machineId, one.machineName]),
  );
  return (
    <section>
      <h2>Names</h2>
      <p class="quiet">What the inbox calls each project and machine.</p>
      <ul class="card">
        {[...projects.value].map(([id, { name }]) => (
          <Rename key={id} kind="project" id={id} name={name}>
            <ProjectIcon id={id} />
          </Rename>
        ))}
        {[...machines].map(([id, name]) => (
          <Rename key={id} kind="machine" id={id} name={name}>
            <span class="project-icon">
              <Icon name="machine" />
            </span>
          </Rename>
        ))}
      </ul>
    </section>
  );
}

function Rename(props: {
  kind: "project" | "machine";
  id: string;
  name: string;
  children: ComponentChildren;
}) {
  const { kind, id, name } = props;
  const [typed, setTyped] = useState<string | undefined>(undefined);
  const { isBusy, failure, run } = useAction();
  async function rename() {
    await call("POST", path`/api/${kind}s/${id}/rename`, { displayName: typed?.trim() });
    announce("Renamed");
  }
  function submit(event: Event) {
    event.preventDefault();
    void run(rename);
  }
  // Once the feed has the typed name, the field follows the feed again.
  useLayoutEffect(() => void (typed?.trim() === name && setTyped(undefined)), [name]);
  return (
    <li>
      <form class="entry" onSubmit={submit}>
        {props.children}
        <input
          aria-label={`Name of the ${kind} ${name}`}
          required
          value={typed ?? name}
          onInput={({ currentTarget: { value } }) => setTyped(value === name ? undefined : value)}
        />
        <button disabled={isBusy || (typed?.trim() ?? name) === name}>Rename</button>
      </form>
      <Problem failure={failure} />
    </li>
  );
}
