---
plan CONFIG --lab --cluster rich --adopt --allow-mass-removal --force q --move-jobs old=new:
  - muster.hpc.plan
  - config=config.yml
  - lab=True
  - muster_adopt=True
  - muster_allow_mass_removal=True
  - muster_force=q
  - muster_move_jobs=old=new
  - muster_cluster=rich
apply CONFIG --lab --adopt --allow-mass-removal --force q --move-jobs old=new:
  - muster.hpc.site
  - config=config.yml
  - lab=True
  - muster_adopt=True
  - muster_allow_mass_removal=True
  - muster_force=q
  - muster_move_jobs=old=new
apply CONFIG --lab --wait 2h --rebuild image --pull container --forget-cluster south:
  - muster.hpc.site
  - config=config.yml
  - lab=True
  - muster_wait=2h
  - muster_rebuild=image
  - muster_pull=container
  - muster_forget_cluster=south
status CONFIG --lab --nodes --jobs:
  - muster.hpc.status
  - config=config.yml
  - lab=True
  - muster_nodes=True
  - muster_jobs=True
images CONFIG --lab --rebuild image --offline --check:
  - muster.hpc.images
  - config=config.yml
  - lab=True
  - muster_rebuild=image
  - muster_offline=True
  - muster_plan_only=True
maintain CONFIG --lab --nodes gpu1 --batch 2 --wait 2h --no-upgrade --cancel --dry-run:
  - muster.hpc.maintain
  - config=config.yml
  - lab=True
  - muster_nodes=gpu1
  - muster_batch=2
  - muster_wait=2h
  - muster_no_upgrade=True
  - muster_cancel=True
  - muster_plan_only=True
  - muster_cluster=rich
rotate-key CONFIG --lab --dry-run: [muster.hpc.rotate_key, config=config.yml, lab=True, muster_plan_only=True]
backup CONFIG --lab --to backups: [muster.hpc.backup, config=config.yml, lab=True, muster_to=backups]
restore CONFIG --lab --from BACKUP --overwrite --dry-run:
  - muster.hpc.restore
  - config=config.yml
  - lab=True
  - muster_from=backup.tar.gz
  - muster_overwrite=True
  - muster_plan_only=True
  - muster_cluster=rich
destroy CONFIG --lab --force q: [muster.hpc.destroy, config=config.yml, lab=True, muster_force=q]
