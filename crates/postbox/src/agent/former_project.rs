//! Moves rows that were stored under an earlier id of the caller's project.
//!
//! Before `init`, a project's id follows from its folder. Version 0.2.0 used the workspace id, so its
//! rows may come from several repositories. It may also still be running, so each call looks for
//! such rows rather than one migration.

use std::path::Path;

use super::AgentTransaction;
use crate::Question;
use crate::transaction::{TxResult, to_json};

impl AgentTransaction<'_> {
    pub(super) fn adopt_former_projects(&self) -> TxResult<()> {
        if let Some(id) = self.agent.workspace_id {
            self.adopt_rows(id.to_string(), false)?;
        }
        if let Some(id) = self.agent.id_before_init {
            self.adopt_rows(id.to_string(), true)?;
        }
        Ok(())
    }

    /// Unless `are_all_own`, only the rows that can be shown to come from this project.
    fn adopt_rows(&self, former_id: String, are_all_own: bool) -> TxResult<()> {
        let Self { tx, agent, realm, .. } = *self;
        if tx.value::<i64>("SELECT 1 FROM projects WHERE id = ?", [&former_id])?.is_none() {
            return Ok(());
        }
        let rows = "project_id = ?1 AND realm = ?2 AND machine_id = ?3";
        let key = (&former_id, realm, &agent.machine_id);
        let sql = format!(
            "SELECT worktree FROM questions WHERE {rows} UNION SELECT worktree FROM sessions WHERE {rows}"
        );
        let mut has_adopted = false;
        for worktree in tx.column::<String>(&sql, key)? {
            let is_own = are_all_own || agent.checkouts.contains(&worktree);
            let is_gone = realm.is_empty() && !Path::new(&worktree).exists();
            if !is_own && !is_gone {
                continue;
            }
            let key = (&former_id, realm, &agent.machine_id, &worktree);
            let sql = format!("SELECT body FROM questions WHERE {rows} AND worktree = ?4");
            for question in tx.records::<Question>(&sql, key)? {
                if is_own || agent.was_asked_here(&question) {
                    self.adopt_question(question)?;
                    has_adopted = true;
                }
            }
            if is_own {
                let sql = format!("SELECT id FROM sessions WHERE {rows} AND worktree = ?4");
                for session_id in tx.column::<String>(&sql, key)? {
                    let sql = "UPDATE sessions SET project_id = ?, seq = ? WHERE id = ?";
                    tx.execute(sql, (&agent.project_id, tx.next_seq()?, session_id))?;
                    has_adopted = true;
                }
            }
        }
        if has_adopted {
            self.adopt_project(&former_id)?;
        }
        Ok(())
    }

    /// The question itself does not change, so its history gains nothing.
    fn adopt_question(&self, mut question: Question) -> TxResult<()> {
        question.project_id.clone_from(&self.agent.project_id);
        let Question { question_id, project_id, session_id, .. } = &question;
        let tx = self.tx;
        tx.execute(
            "UPDATE questions SET project_id = ?, summary = ?, body = ?, seq = ? WHERE id = ?",
            (
                project_id,
                to_json(&question.summary())?,
                question.to_stored()?,
                tx.next_seq()?,
                question_id,
            ),
        )?;
        tx.execute(
            "UPDATE sessions SET project_id = ?, seq = ? WHERE id = ? AND worktree = ?",
            (project_id, tx.next_seq()?, session_id, &question.worktree),
        )?;
        Ok(())
    }

    /// Keeps the name and icon that the project had, and removes the old project once nothing refers to it.
    fn adopt_project(&self, former_id: &str) -> TxResult<()> {
        let Self { tx, agent, .. } = *self;
        let root = self.realm.is_empty().then_some(&agent.worktree);
        tx.execute(
            "INSERT INTO projects (id, name, display_name, description, icon_id, root, seq)
             SELECT ?, ?, display_name, description, icon_id, ?, ? FROM projects WHERE id = ?
             ON CONFLICT DO UPDATE SET seq = excluded.seq",
            (&agent.project_id, &agent.project_name, root, tx.next_seq()?, former_id),
        )?;
        // What remains of it belongs to other repositories, so it must not show this one's tasks.
        tx.execute(
            "UPDATE projects SET root = NULL WHERE id = ? AND root IN (SELECT value FROM json_each(?))",
            (former_id, to_json(&agent.checkouts)?),
        )?;
        tx.execute(
            "DELETE FROM projects WHERE id = ?1
                AND NOT EXISTS (SELECT 1 FROM questions WHERE project_id = ?1)
                AND NOT EXISTS (SELECT 1 FROM sessions WHERE project_id = ?1)",
            [former_id],
        )?;
        Ok(())
    }
}
