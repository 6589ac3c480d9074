# Laparoscopic cholecystectomy, with the phase names of Cholec80.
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
name: cholecystectomy
written_by: model-written; not reviewed by a clinician
ordered: true
phases:
  - name: Preparation
    aliases: [Prep]
    description: Trocars enter the abdomen and a grasper lifts the gallbladder into view.
    minutes: [1, 8]
    atoms:
      - A trocar pierces the abdominal wall.
      - A grasper moves omentum and bowel away from the liver.
      - A grasper lifts the gallbladder fundus over the liver.
    optional: true # the recording often starts after it

  - name: CalotTriangleDissection
    aliases: [Calot, "Calot's triangle dissection", Hepatocystic triangle dissection, HCTDissection]
    description: A hook and a grasper open the hepatocystic triangle to expose the cystic duct and artery.
    minutes: [5, 45]
    atoms:
      - A grasper pulls the gallbladder neck sideways.
      - A hook opens the peritoneum over the hepatocystic triangle.
      - A hook clears fat from around the cystic duct and cystic artery.

  - name: ClippingCutting
    aliases: [Clipping and cutting, Clipping & cutting, Clipping]
    description: A clip applier closes the cystic duct and artery, and scissors divide them.
    minutes: [1, 8]
    atoms:
      - A clip applier places clips across the cystic duct.
      - A clip applier places clips across the cystic artery.
      - Scissors cut the cystic duct and artery between the clips.

  - name: GallbladderDissection
    description: A hook separates the gallbladder from the liver bed while a grasper holds it taut.
    minutes: [4, 30]
    atoms:
      - A grasper pulls the gallbladder away from the liver.
      - A hook burns through the tissue between gallbladder and liver bed.
      - A hook divides the last attachment of the gallbladder fundus.

  - name: GallbladderPackaging
    aliases: [Packaging]
    description: Graspers put the freed gallbladder into a specimen bag.
    minutes: [1, 4]
    atoms:
      - A specimen bag unfolds from a trocar above the liver.
      - A grasper drops the gallbladder into the specimen bag.
      - A grasper draws the specimen bag shut around the gallbladder.

  - name: CleaningCoagulation
    aliases: [Cleaning and coagulation, Cleaning & coagulation, Cleaning]
    description: An irrigator washes the liver bed and bipolar forceps stop any bleeding.
    minutes: [1, 10]
    atoms:
      - An irrigator rinses the liver bed.
      - Bipolar forceps coagulate bleeding points on the liver bed.
      - A suction tip draws blood and fluid from beside the liver.
    optional: true # a dry field needs none
    swaps_with: [GallbladderPackaging, GallbladderRetraction] # possible whenever the liver bed lies open

  - name: GallbladderRetraction
    aliases: [Gallbladder extraction, Retraction, Extraction]
    description: A grasper pulls the bagged gallbladder out through a port in the abdominal wall.
    minutes: [1, 5]
    atoms:
      - A grasper carries the specimen bag to the trocar.
      - A grasper pulls the specimen bag through the abdominal wall.
      - The trocars slide out of the abdominal wall.
