# Laparoscopic Roux-en-Y gastric bypass, with the phase names of MultiBypass140.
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
name: gastric-bypass
written_by: model-written; not reviewed by a clinician
ordered: true
phases:
  - name: preparation
    description: Trocars enter the abdomen and a retractor lifts the liver off the stomach.
    minutes: [2, 15]
    atoms:
      - A trocar pierces the abdominal wall.
      - A grasper and a sealer free adhesions from the abdominal wall.
      - A retractor lifts the left liver lobe off the stomach.
    optional: true # the recording often starts after it

  - name: gastric_pouch_creation
    description: A linear stapler divides the upper stomach to form a small pouch.
    minutes: [8, 40]
    atoms:
      - A sealer opens a window along the lesser curvature of the stomach.
      - A linear stapler fires across the upper stomach.
      - A linear stapler fires upward through the stomach toward the angle of His.

  - name: omentum_division
    description: A sealer splits the greater omentum to make way for the jejunal loop.
    minutes: [1, 8]
    atoms:
      - Graspers lift the greater omentum off the transverse colon.
      - A sealer divides the omentum along its midline.
    optional: true # only a bulky omentum needs it
    swaps_with: [gastric_pouch_creation]

  - name: gastrojejunal_anastomosis
    aliases: [gastrojejunostomy]
    description: A stapler and sutures join a loop of jejunum to the gastric pouch.
    minutes: [10, 45]
    atoms:
      - Graspers measure the jejunum and bring a loop up to the pouch.
      - A hook opens the gastric pouch and the jejunum.
      - A linear stapler joins the gastric pouch to the jejunum.
      - A needle holder sutures the opening between pouch and jejunum.

  - name: anastomosis_test
    aliases: [leak test]
    description: Dye or air fills the pouch to show any leak at the gastrojejunal anastomosis.
    minutes: [1, 8]
    atoms:
      - A grasper clamps the jejunum below the anastomosis.
      - A gastric tube fills the pouch with dye.
      - A grasper turns the anastomosis to show the suture line.
    optional: true
    # Possible at any point once the upper anastomosis exists.
    swaps_with: [jejunal_separation, closure_petersen_space, jejunojejunal_anastomosis, closure_mesenteric_defect]

  - name: jejunal_separation
    description: A linear stapler divides the jejunal loop between the two anastomoses.
    minutes: [1, 6]
    atoms:
      - A dissector opens a window in the jejunal mesentery.
      - A linear stapler divides the jejunum beside the gastric pouch.
    swaps_with: [gastrojejunal_anastomosis, closure_petersen_space, jejunojejunal_anastomosis]

  - name: closure_petersen_space
    aliases: [Petersen space closure]
    description: A running suture closes the space between the alimentary limb and the transverse mesocolon.
    minutes: [3, 15]
    atoms:
      - A grasper lifts the transverse colon to show the Petersen space.
      - A needle holder sutures the jejunal mesentery to the mesocolon.
      - Scissors cut the suture at the mesocolon.
    optional: true
    swaps_with: [jejunojejunal_anastomosis, closure_mesenteric_defect]

  - name: jejunojejunal_anastomosis
    aliases: [jejunojejunostomy]
    description: A stapler and sutures join the biliary limb to the alimentary limb.
    minutes: [10, 40]
    atoms:
      - Graspers measure the alimentary limb of the jejunum.
      - A hook opens both jejunal limbs.
      - A linear stapler joins the two jejunal limbs side by side.
      - A needle holder sutures the opening in the jejunum.
    swaps_with: [gastrojejunal_anastomosis]

  - name: closure_mesenteric_defect
    aliases: [mesenteric defect closure]
    description: A running suture closes the gap in the mesentery below the jejunojejunal anastomosis.
    minutes: [3, 15]
    atoms:
      - A grasper spreads the mesentery below the jejunal anastomosis.
      - A needle holder sutures the edges of the mesentery together.
      - Scissors cut the suture at the mesentery.
    optional: true

  - name: cleaning_coagulation
    aliases: [cleaning and coagulation]
    description: An irrigator washes the field and forceps or clips stop any bleeding.
    minutes: [1, 10]
    atoms:
      - An irrigator rinses and drains the upper abdomen.
      - Bipolar forceps coagulate bleeding points on the staple line.
    optional: true
    anytime: true

  - name: disassembling
    description: The liver retractor and the trocars leave the abdomen.
    minutes: [1, 8]
    atoms:
      - The retractor releases the liver.
      - A suture passer closes the port site in the abdominal wall.
      - The trocars slide out of the abdominal wall.
    optional: true # the recording often ends before it

  - name: other_intervention
    description: Instruments carry out a second procedure, such as a hernia repair or a liver biopsy.
    minutes: [2, 30]
    atoms:
      - A grasper exposes an organ away from the bypass.
      - A hook or needle holder dissects or repairs that organ.
    optional: true
    anytime: true
