# Laparoscopic hysterectomy, with the phase names of AutoLaparo.
#
# To make your own, copy this file, edit it and pass it as --procedure.
#   ordered      true if the phases stand in their usual order; without it no order is assumed
#   aliases      other spellings in your label files (letter case, spaces, _ and - never matter)
#   description  one sentence for the whole phase
#   atoms        2-4 visible actions in time order, each naming an instrument and a target in under 20 words
#   minutes      the range in which its length usually lies; round figures from clinical knowledge, not from data
#   optional     often left out
#   anytime      has no fixed place, and may come more than once
#   swaps_with   phases that it may come before or after
format_version: 1
name: hysterectomy
written_by: model-written; not reviewed by a clinician
ordered: true
phases:
  - name: Preparation
    description: Graspers clear the pelvis and a manipulator raises the uterus.
    minutes: [1, 10]
    atoms:
      - A trocar pierces the abdominal wall.
      - A grasper moves the bowel out of the pelvis.
      - A manipulator raises the uterus.
    optional: true # the recording often starts after it

  - name: Dividing Ligament and Peritoneum
    description: A sealer divides the round ligaments and opens the peritoneum around the uterus.
    minutes: [8, 40]
    atoms:
      - A sealer divides the round ligament.
      - A sealer divides the tube and the ovarian ligament.
      - A hook opens the peritoneum between bladder and uterus.

  - name: Dividing Uterine Vessels and Ligament
    description: A sealer closes and divides the uterine vessels and the cardinal ligaments.
    minutes: [5, 35]
    atoms:
      - A dissector bares the uterine vessels beside the cervix.
      - Bipolar forceps seal the uterine vessels.
      - A sealer divides the uterine vessels and the cardinal ligament.
    swaps_with: [Dividing Ligament and Peritoneum] # one side is often finished before the other

  - name: Transecting the Vagina
    aliases: [Colpotomy]
    description: A hook cuts around the top of the vagina to free the uterus.
    minutes: [3, 15]
    atoms:
      - A hook opens the vagina over the manipulator cup.
      - A hook cuts around the cervix until the uterus is free.

  - name: Specimen Removal
    description: The freed uterus leaves the pelvis through the vagina.
    minutes: [1, 10]
    atoms:
      - A grasper guides the uterus to the open vagina.
      - Forceps pull the uterus out through the vagina.

  - name: Suturing
    description: A needle holder closes the vaginal cuff with a suture.
    minutes: [8, 30]
    atoms:
      - A needle holder passes the needle through the vaginal cuff.
      - A grasper pulls the suture tight along the vaginal cuff.
      - Scissors cut the suture at the vaginal cuff.

  - name: Washing
    description: An irrigator rinses the pelvis and drains it.
    minutes: [2, 15]
    atoms:
      - An irrigator rinses the vaginal cuff and the pelvis.
      - A suction tip draws fluid from the pelvis.
    optional: true
    swaps_with: [Suturing]
