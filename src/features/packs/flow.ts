import type { Flow } from "../../core/flow.js";

declare module "../../core/task.js" {
  interface TaskKinds {
    act: true;
  }
  interface Roles {
    act: true;
  }
}

export const actFlow: Flow = {
  kind: "act",
  roles: { act: {} },
  nextStep: () => ({ role: "act" }),
  isLeadRun: () => true,
};
