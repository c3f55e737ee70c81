// The commits and the changed files since a task began.
import type { WorkFile, WorkSoFar } from "../generated";
import { counted } from "../words";

/** In one line, with the latest commit. */
export function WorkSummary({ work }: { work: WorkSoFar }) {
  const { commits, commitCount, committedCount, uncommittedCount } = work;
  if (commitCount + uncommittedCount === 0) return null;
  const parts = [
    commitCount > 0 && `${counted(commitCount, "commit")} to ${counted(committedCount, "file")}`,
    uncommittedCount > 0 && counted(uncommittedCount, "uncommitted file"),
  ];
  return (
    <div>
      <h4 class="label">Work so far</h4>
      <p>{parts.filter(Boolean).join(", and ")}</p>
      {commits[0] && <p class="quiet">Latest: {commits[0].subject}</p>}
    </div>
  );
}

export function WorkDetail({ work }: { work: WorkSoFar }) {
  if (work.commitCount + work.uncommittedCount === 0) return null;
  return (
    <section>
      <h2 class="label">Work so far</h2>
      {work.commitCount > 0 && (
        <ul class="notes">
          {work.commits.map(({ id, subject }) => (
            <li key={id}>
              <code>{id.slice(0, 7)}</code> {subject}
            </li>
          ))}
          {work.commitCount > work.commits.length && (
            <li class="quiet">
              {counted(work.commitCount - work.commits.length, "earlier commit")}
            </li>
          )}
        </ul>
      )}
      <Files title="Committed" files={work.committed} count={work.committedCount} />
      <Files title="Uncommitted" files={work.uncommitted} count={work.uncommittedCount} />
    </section>
  );
}

function Files({ title, files, count }: { title: string; files: WorkFile[]; count: number }) {
  if (count === 0) return null;
  return (
    <p class="files">
      <span class="quiet">{title}:</span>
      {files.map(({ path, change }) => (
        <code key={path} title={change}>
          {change === "deleted" ? <s>{path}</s> : path}
        </code>
      ))}
      {count > files.length && <span class="quiet">and {count - files.length} more</span>}
    </p>
  );
}
